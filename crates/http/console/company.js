// Signing in with the company's account, by OpenID Connect: the code flow with PKCE.

import { ApiError, post } from "./api.js";

const HERE = location.origin + location.pathname;
const STORED_AS = `equitri sign-in for ${location.pathname}`;

export const hasCompanySignIn = document.querySelector("meta[name=company-sign-in]").content === "true";

/** Leaves this page for the issuer's. */
export async function goToIssuer() {
  if (!isSecureContext) throw new ApiError("Signing in with a company account needs an HTTPS address.");
  const [state, verifier] = [0, 1].map(() => base64Url(crypto.getRandomValues(new Uint8Array(32))));
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  const start = { redirect_uri: HERE, state, code_challenge: base64Url(new Uint8Array(digest)) };
  const { url } = await post(["..", "console", "begin-sign-in"], start);
  sessionStorage.setItem(STORED_AS, JSON.stringify({ state, verifier, page: location.hash }));
  location.assign(url);
}

/** A session's token, if the issuer has just sent the browser back. The address becomes that of the page it had asked for. */
export async function tokenFromIssuer() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) return null;
  const begun = JSON.parse(sessionStorage.getItem(STORED_AS));
  sessionStorage.removeItem(STORED_AS);
  history.replaceState(null, "", HERE + (begun?.page ?? ""));
  // Otherwise a link could sign its reader in as somebody else.
  if (!begun || answer.get("state") !== begun.state) throw new ApiError("That sign-in did not begin in this tab.");
  if (answer.has("error")) {
    throw new ApiError(`The company's sign-in has refused: ${answer.get("error_description") ?? answer.get("error")}`);
  }
  const code = { redirect_uri: HERE, code: answer.get("code"), code_verifier: begun.verifier };
  return (await post(["..", "console", "finish-sign-in"], code)).token;
}

/** Has the server forget the session whose token is in use. If that fails, the session ends at its time. */
export function endSession() {
  if (hasCompanySignIn) post(["..", "console", "sign-out"]).catch(() => {});
}

function base64Url(bytes) {
  return btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
