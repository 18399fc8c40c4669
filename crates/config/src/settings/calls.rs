//! The settings that links, targets and others have in common.

use super::Absent::*;
use super::Kind::*;
use super::Setting;

pub(super) const FORMERLY: &[Setting] = settings! {
    /// After a rename, list the earlier names here, up to 20, and keep them for good. The stored work then carries on
    /// under the new name, and the old name still works in paths. Without this, that work is left behind. If a backend
    /// lists the name of an action's target, that target's orders become its records.
    formerly: List(&Text), Unset("none");
};

pub(super) const RETRY_MODE: &[Setting] = settings! {
    /// This says how the wait grows. After *n* failures it is `interval` times 1 (`constant`), *n* (`linear`), *n*²
    /// (`quadratic`) or 2ⁿ⁻¹ (`exponential`).
    mode: Choice(&["constant", "linear", "quadratic", "exponential"]), Is("exponential");
};

pub(super) const TLS: &[Setting] = settings! {
    /// Use this for a server that has a private certificate, or that demands a certificate of the connector. It holds
    /// for all calls of its section, including those to a token endpoint and a `lookup_url`, and for files at the same
    /// origin. A link's `ca` also holds for the keys of `accept_jwt`.
    ///
    /// The files are read for each call, so on one machine a renewed certificate needs no restart. A server that
    /// refuses our certificate has read no request, so an action is tried again later. If it only closes the connection
    /// without saying why, the action's outcome is `unknown`.
    tls: Table(&[CERTIFICATES]), Unset("none");
};

const CERTIFICATES: &[Setting] = settings! {
    /// This PEM file has the authorities to trust as well as the public ones. The machine's own list is not read, and
    /// the check cannot be turned off.
    ca: File, Unset("none");
    /// This PEM file has our certificate, followed by any that lead to its authority.
    certificate: File, Unset("required with `key`");
    /// This secret holds the certificate's private key as PEM, without a password. Its line ends may be written as
    /// `\n`.
    key: Secret, Unset("required with `certificate`");
};

pub(super) const BEARER: &[Setting] = settings! {
    /// The connector presents this fixed token.
    token: Secret, Unset("none");
    /// The connector gets its tokens with OAuth 2.0 client credentials. The token endpoint may answer with JSON or a
    /// form. An answer with an `error` and no token is a failure, also under the status 200.
    ///
    /// A token is sent as `Bearer` whatever its `token_type`, except that `mac`, `DPoP` and `PoP` are refused. It is
    /// kept until shortly before `expires_in` (a number or text) runs out, or for 5 minutes if that is missing or 0. A
    /// 401 brings one new token and one repeat at once. A 403 drops the token, so a server that keeps answering 403
    /// costs one token request for each call.
    oauth2: Table(&[OAUTH2]), Unset("none");
};

const OAUTH2: &[Setting] = settings! {
    /// The connector asks for its tokens at this address.
    token_url: Url, Required;
    /// This is the client's id.
    client_id: TextOrSecret, Required;
    /// This is the client's secret.
    client_secret: Secret, Required;
    /// With `body`, the id and the secret go in the form. With `basic`, they go in an HTTP Basic header, each
    /// form-encoded first as RFC 6749 says. Use `basic_unencoded` for a server that does not decode them, and so
    /// refuses a secret with `+`, `/` or `=`.
    client_auth: Choice(&["body", "basic", "basic_unencoded"]), Is("body");
    /// The connector asks for these scopes. Put spaces between them.
    scope: Text, Unset("none");
    /// These further fields go in the form as plain text, such as `audience` or `resource`. A `grant_type` here
    /// replaces `client_credentials`.
    parameters: Map("FIELD", &Text), Unset("none");
};

pub(super) const AUDIENCE_CLAIM: &[Setting] = settings! {
    /// This claim must hold `audience`. Amazon Cognito's access tokens have no `aud`: name `"client_id"` here, and give
    /// the client's id as `audience`.
    audience_claim: Text, Is("aud");
};
