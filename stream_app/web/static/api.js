// The token lives as long as the tab does, and is sent in a header only.

export const setToken = (token) => sessionStorage.setItem("token", token);

export async function request(path, query = {}, method = "GET") {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`, {
    method,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(20_000),
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw Object.assign(new Error(error), { status: reply.status });
}

export const get = async (path, query) => (await request(path, query)).json();
