import { latestOnly, request } from "./api.js";
import { button, el, empty, fill, heading, userHash } from "./dom.js";
import { ago, counted, sum } from "./format.js";

const PAGE_USERS = 60;

/** Ids may hold spaces, but a pasted one mostly has them by mistake. */
async function find(text, after) {
  const reply = await request("v1/users", { prefix: text, after, limit: PAGE_USERS }), users = await reply.json();
  return !users.length && text !== text.trim() ? find(text.trim(), after) : { users, hasMore: reply.headers.has("Link") };
}

export async function openMatch(text) {
  const { users } = await find(text), ids = users.map((each) => each.user_id);
  const match = [text, text.trim(), ids.length === 1 && ids[0]].find((id) => ids.includes(id));
  location.hash = match ? userHash(match) : "#/users";
}

export function usersPage(search) {
  const note = el("p"), pager = el("div.actions"), list = el("div.users.span-12");
  let starts = [""], overview; // the id before each page up to this one

  const load = latestOnly(() => find(search.value, starts.at(-1)), ({ users, hasMore }) => {
    const first = PAGE_USERS * (starts.length - 1) + 1, total = sum(overview.partitions.map((each) => each.users));
    const among = search.value ? `whose id starts with “${search.value.trim()}”` : `of ${counted(total, "user")}`;
    fill(note, users.length > 0 && `${first}–${first + users.length - 1} ${among}`);
    fill(pager, button("Previous", () => go(starts.slice(0, -1)), starts.length > 1), button("Next", () => go([...starts, users.at(-1).user_id]), hasMore));
    const none = search.value ? empty("Nobody found", `No id starts with “${search.value.trim()}”.`)
      : total ? empty("No more users") : empty("No users yet", el("a", { href: "#/start" }, "Add a file or a phone."));
    fill(list, users.length ? users.map((user) => tile(user, overview.now_s)) : el("div.card.whole", none));
  });

  function go(next) {
    starts = next;
    if (overview) load().catch(() => {}); // the next update says why
  }

  const update = (next) => load((overview = next));
  return { element: el("div.grid", heading("Users", note, pager), list), update, onSearch: () => go([""]) };
}

const tile = ({ user_id, last_ingested }, nowS) =>
  el("a.card", { key: user_id, href: userHash(user_id), title: user_id }, el("b.clip", user_id), el("small", `heard from ${ago(last_ingested, nowS)}`));
