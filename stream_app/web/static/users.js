import { get } from "./api.js";
import { el, empty, fill, userHash } from "./dom.js";
import { count, duration, sum } from "./format.js";

export function usersPage() {
  const note = el("p"), list = el("div.users.span-12");
  let isListed = false; // once, so that nobody moves under the pointer

  async function update(overview) {
    if (isListed) return;
    const users = await get("v1/users");
    const total = Math.max(users.length, sum(overview.partitions.map((each) => each.users)));
    isListed = users.length > 0;
    fill(note, isListed ? `${count(users.length)} of ${count(total)}. The search box opens any user by id.` : "");
    fill(list, isListed ? users.map(tile) : el("div.card.whole", empty("No users yet", "A user appears with their first event.")));
  }
  return { element: el("div.grid", el("div.heading.span-12", el("div", el("h1", "Users"), note)), list), update };
}

const tile = ({ user_id, last_ingested }) =>
  el("a.card", { href: userHash(user_id), title: user_id }, el("b.clip", user_id),
    el("small", `heard from ${duration(Math.max(1, (Date.now() - Date.parse(last_ingested)) / 1000))} ago`));
