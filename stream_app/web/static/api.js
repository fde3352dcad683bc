// The token lives as long as the tab does, and is sent in a header only.

export const setToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

const authorisation = () => (hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {});
const address = (path, query) => `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
const failure = (status, message) => Object.assign(new Error(message), { status });
const unanswered = () => failure(0, "wayfold does not answer");

/** Fails with the reply's `status`, or with 0 if none came. */
export async function request(path, query = {}, { method = "GET", body, timeoutMs = 20_000 } = {}) {
  const options = { method, body: JSON.stringify(body), headers: authorisation(), signal: AbortSignal.timeout(timeoutMs) };
  const reply = await fetch(address(path, query), options).catch(() => Promise.reject(unanswered()));
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: `the server answered ${reply.status}` }));
  throw failure(reply.status, error);
}

export const get = async (...all) => (await request(...all)).json().catch(() => Promise.reject(unanswered()));

/** Unlike fetch, XMLHttpRequest tells how much has been sent. */
export function upload(path, query, body, onProgress) {
  return new Promise((resolve, reject) => {
    const call = Object.assign(new XMLHttpRequest(), { responseType: "json", onerror: () => reject(unanswered()) });
    call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    call.onload = () => (call.status < 300 ? resolve(call.response)
      : reject(failure(call.status, call.response?.error ?? `the server answered ${call.status}`)));
    call.open("POST", address(path, query));
    for (const header of Object.entries(authorisation())) call.setRequestHeader(...header);
    call.send(body);
  });
}

/** Wraps `load`, so that a slow answer never replaces that of a later call. */
export function latestOnly(load, show) {
  let latest;
  return async (...all) => {
    const loading = (latest = load(...all)), answer = await loading;
    if (loading === latest) show(answer);
  };
}
