//! `[api]`

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting, calls};

pub(super) const API: Kind = Table(&[settings! {
    /// A caller sends an API key as `Authorization: Bearer`. The key's name appears in a task's history. If you rename
    /// a key, its `Idempotency-Key`s are forgotten.
    keys: Map("NAME", &Table(&[KEY, GRANT])), Unset("none");
    /// With this, the API also takes the JWTs of your company's own issuer, and the history names the person. The
    /// algorithms and times are as for a link's `accept_jwt`. A token cannot be withdrawn before it expires.
    jwt: Table(&[JWT, calls::AUDIENCE_CLAIM]), Unset("none");
}]);

const KEY: &[Setting] = settings! {
    /// This is the key itself.
    secret: Secret, Required;
};

const GRANT: &[Setting] = settings! {
    /// With `read`, the caller can only look. `write` also lets it change tasks and cancel its writes. `operate` also
    /// allows every other command, such as a retry, a pause or an erasure.
    access: Choice(&["read", "write", "operate"]), Required;
    /// The caller sees and changes only these links. What belongs to another link is left out of lists, and answers
    /// 404. What serves every link answers 403: backends, targets, sources, and starting or cancelling a job.
    links: List(&Text), Unset("all");
};

const JWT: &[Setting] = settings! {
    /// A token's `iss` must be this, to the letter.
    issuer: Text, Required;
    /// These further values of `iss` are accepted too, if the same keys sign them.
    other_issuers: List(&Text), Unset("none");
    /// A token must be meant for this audience.
    audience: Text, Required;
    /// The issuer has its JSON Web Key Set at this address.
    keys_url: Url, Unset("from the issuer's OpenID configuration");
    /// For an issuer with a private certificate, this PEM file has its authority.
    ca: File, Unset("none");
    /// This claim has the caller's roles: one role, a list, or an object whose keys are the roles. Give its name, such
    /// as `"groups"`, or a place, such as `"/realm_access/roles"`. `"scope"` and `"scp"` are read word by word.
    roles_claim: Text, Is("roles");
    /// Each role gives its access on its own links: `planners = { access = "operate" }`. A token without any of these
    /// roles gets 403.
    roles: Map("ROLE", &Table(&[GRANT])), Required;
    /// The history shows the caller by this claim, or by `sub` if a token lacks it. An `Idempotency-Key` belongs to
    /// that name, so choose a claim that people cannot set for themselves.
    name_claim: Text, Is("email");
    /// With this, people can sign in to the console with their company account. Register a web client at the issuer,
    /// with `https://YOUR-ADDRESS/console` as its redirect address.
    console: Table(&[CONSOLE]), Unset("none");
};

const CONSOLE: &[Setting] = settings! {
    /// The issuer gave the console this id.
    client_id: Text, Required;
    /// This is the client's secret, if the issuer needs one.
    client_secret: Secret, Unset("none");
    /// The console asks for these scopes, which must include `openid`.
    scope: Text, Is("openid profile email");
    /// A sign-in lasts this long. The issuer is not asked again meanwhile, so a person who loses a role there keeps it
    /// until the session ends.
    session: Duration("5m", "7d"), Is("10h");
};
