// The dialogs that change part of a user: one place, or a period.
import { get } from "./api.js";
import { button, el, field, fill, problem } from "./dom.js";
import { addDays, clock, counted } from "./format.js";
import { placeName } from "./labels.js";

const ROLES = { keep: "As it is", home: "Home", work: "Work", none: "Neither", "": "Let wayfold decide" };

/** `send` closes the dialog once the change is made, and otherwise says in `outcome` why it is not. */
function sender(dialog) {
  const outcome = el("div", { role: "status" });
  async function send(path, query, options) {
    fill(outcome, el("p", "Working…"));
    try {
      const { applied } = await get(`v1/users/-/${path}`, query, options);
      if (applied) dialog.close();
      else fill(outcome, el("p", "The change is queued, and takes effect once a worker gets to it."));
    } catch (error) {
      fill(outcome, problem(error));
    }
  }
  return { outcome, send };
}

function open(dialog, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  dialog.replaceChildren(el("form.prose", { onsubmit }, content));
  dialog.showModal();
}

export function editPlace(dialog, user, place) {
  const name = el("input", { value: place.name ?? "", maxLength: 256 }), { outcome, send } = sender(dialog);
  const role = el("select", Object.entries(ROLES).map(([value, words]) => el("option", { value }, words)));
  const change = (method, body) => send(`places/${encodeURIComponent(place.place_id)}`, { user }, { method, body });
  const save = () => change("PUT", {
    ...(name.value !== (place.name ?? "") && { name: name.value.trim() || null }),
    ...(role.value !== "keep" && { role: role.value || null }),
  });
  const erasing = (label, after, ...how) => el("button.danger", {
    type: "button",
    onclick: () => confirm(`Erase the ${counted(place.visits, "visit")} to ${placeName(place)}${after}? This cannot be undone.`) && change(...how),
  }, label);
  open(dialog, save, el("h2", placeName(place)), el("small", place.place_id), field("Name", name), field("Role", role),
    el("div.actions", el("button", "Save"), button("Close", () => dialog.close())),
    el("div.actions", erasing("Make private", " and all visits to places close by, and store none there from now on", "PUT", { private: true }), erasing("Erase its visits", "", "DELETE")), outcome);
}

/** It opens on the whole of `date`. */
export function erasePeriod(dialog, user, date) {
  const [from, to] = [0, 1].map((days) => el("input", { type: "datetime-local", required: true, value: `${addDays(date, days)}T00:00` }));
  const { outcome, send } = sender(dialog);
  const erase = () => confirm(`Erase where ${user} was from ${clock(from.value)} until ${clock(to.value)}? This cannot be undone.`)
    && send("visits", { user, from: from.value, to: to.value }, { method: "DELETE" });
  open(dialog, erase, el("h2", "Erase a period"), el("small", "Its visits go, with all that was learned from them. Times are on the user's clock."),
    field("From", from), field("Until", to), el("div.actions", el("button.danger", "Erase"), button("Close", () => dialog.close())), outcome);
}
