//! Sends a delivery or looks its key up, and reads what the answer proves.

use std::time::Duration;

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::delivery::{Call, CallPermit, CallResult, Kind, Rules, Stakes, Verdict};
use equitri_protocol::{Timestamp, retry_after};
use equitri_wire::backend::{BackendClient, Search};
use equitri_wire::target::{
    Answer, Exchange, MAX_OTHER_BYTES, MAX_RESULT_BYTES, excerpt, header_map, not_sent, not_yet, sign, signing_keys,
    target_headers, trial,
};
use equitri_wire::{Certificates, Guard};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use super::request::{Materials, Request};
use crate::backend_client;
use crate::gate::Gate;

/// The time that a permit leaves for its call.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub permit: CallPermit,
    timeout: Duration,
    /// The permit's deadline, by a clock that cannot be set back.
    deadline: Instant,
}

impl Materials<'_> {
    /// The error is the outcome of a call that got no answer.
    pub async fn call(&self, allowance: Allowance) -> Result<CallResult, CallResult> {
        if let Some(declared) = self.connector.config.deliveries.backend(&self.record.target) {
            return self.call_backend(declared, allowance).await;
        }
        let (permit, stakes) = (allowance.permit, self.stakes());
        let action = self.target.and_then(|target| target.action.as_ref());
        let lookup = action.and_then(|action| action.lookup.as_ref()).filter(|_| permit.call == Call::Lookup);
        let asking;
        let request = match (lookup, &self.record.defect) {
            (Some(lookup), None) => {
                let url =
                    lookup.url.to_url(self.fill()).map_err(|error| not_sent(format!("in lookup_url, {error}")))?;
                asking = Request::json("GET", url, Vec::new());
                &asking
            }
            (None, None) if permit.call == Call::Lookup => return Err(not_sent("its target has no lookup_url")),
            _ => self.request.as_ref().map_err(not_sent)?,
        };
        let mut own_headers = self.own_headers().await?;
        let mut shown = self.authorization(allowance, None).await?;
        own_headers.extend(shown.clone().map(|value| (AUTHORIZATION.to_string(), value)));
        let mut answer = self.exchange(request, &own_headers, allowance).await?;
        // A 401 says that nothing was done, so even an action can be sent once more.
        if answer.status == 401
            && let Some(refused) = shown.take()
            && let Some(fresh) = self.authorization(allowance, Some(&refused)).await?
        {
            own_headers.push((AUTHORIZATION.to_string(), fresh));
            answer = self.exchange(request, &own_headers, allowance).await?;
        }

        let (proof, reference) = match action.zip(lookup) {
            Some((action, lookup)) => answer.to_lookup(action, lookup),
            None => answer.to_send(stakes, self.target),
        };
        let detail = match () {
            // A receiver may repeat a callback's headers in any spelling, and those are never shown.
            () if self.target.is_none() && !own_headers.is_empty() => String::new(),
            () => {
                let words = own_headers.iter().flat_map(|(_, value)| value.expose_secret().split(' '));
                let path = self.target.is_none().then(|| request.url.path());
                let pieces = self.secret_pieces();
                excerpt(&answer.body, words.chain(request.url.query()).chain(path).chain(pieces.iter().map(|it| &**it)))
            }
        };
        let asked = answer
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| retry_after(value.to_str().ok()?, self.connector.clock.now()));
        let outcome = CallResult::new(proof.verdict, proof.explain(detail));
        Ok(CallResult { status: Some(answer.status), reference, retry_after: asked, ..outcome })
    }

    /// Asks the target something that can change nothing in it: the lookup of this action, or else its host's root.
    /// The error is an outcome that shows that it still fails.
    pub async fn ask_harmlessly(&self, rules: &Rules) -> Result<(), CallResult> {
        let (Some(target), Ok(request)) = (self.target, &self.request) else { return Ok(()) };
        let (connector, now) = (self.connector, self.connector.clock.now());
        let outcome = if target.action.as_ref().is_some_and(|action| action.lookup.is_some()) {
            let permit = CallPermit { number: 0, call: Call::Lookup, deadline: now + rules.timeout };
            self.call(Allowance::new(permit, rules.timeout, now)).await?
        } else {
            let status = trial::reach(&*connector.network, target, self.url_of(request)?, &connector.secrets).await?;
            CallResult { status: Some(status), ..CallResult::new(Verdict::of_root(status), "") }
        };
        // The answer may quote the task, and no erasure would find it in the target's health.
        let failure = CallResult { detail: String::new(), ..outcome };
        if failure.verdict == Verdict::Unavailable { Err(failure) } else { Ok(()) }
    }

    /// A backend's create, or its search for our key.
    async fn call_backend(
        &self,
        declared: (&Target, &Backend),
        allowance: Allowance,
    ) -> Result<CallResult, CallResult> {
        let (connector, record) = (self.connector, &self.record);
        record.defect.as_ref().map_or(Ok(()), |defect| Err(not_sent(defect)))?;
        let key = record.key.as_deref().unwrap_or_default();
        let client = backend_client::client(connector, declared, record.event.is_test().then_some(&record.task));
        let in_time = || allowance.time_left(connector.clock.now()).map(|timeout| BackendClient { timeout, ..client });
        if allowance.permit.call == Call::Send {
            return in_time()?.create(&self.create(declared.1).map_err(not_sent)?, key).await;
        }
        let mut search = Search::new(Backend::names(&record.named_task(), key), record.delivery.may_exist());
        loop {
            if let Some(result) = in_time()?.search(&mut search).await? {
                return Ok(result);
            }
            let turn = async { Gate::of_target(connector, &record.target).await?.admit_reply().await };
            turn.await.map_err(|_| not_yet("the store has failed"))?;
        }
    }

    async fn exchange(
        &self,
        request: &Request,
        own_headers: &[(String, SecretString)],
        allowance: Allowance,
    ) -> Result<Answer, CallResult> {
        let reads_body = self.stakes() != Stakes::Notice || self.target.is_some_and(|it| it.success_when.is_some());
        let tls = self.target.map_or(&self.connector.config.deliveries.callbacks.tls, |target| &target.tls);
        let exchange = Exchange {
            method: Method::from_bytes(request.method.as_bytes()).map_err(not_sent)?,
            url: self.url_of(request)?,
            headers: self.headers(request, own_headers).await?,
            body: request.body.clone(),
            certificates: Certificates::load(tls.as_ref(), &self.connector.secrets).await.map_err(not_yet)?,
            guard: self
                .target
                .is_none()
                .then(|| Guard { allowed: self.connector.config.deliveries.callbacks.addresses.clone() }),
            is_once: self.stakes() == Stakes::Action && allowance.permit.call == Call::Send,
            timeout: allowance.time_left(self.connector.clock.now())?,
            limit: if reads_body { MAX_RESULT_BYTES } else { MAX_OTHER_BYTES },
        };
        exchange.run(&*self.connector.network).await
    }

    async fn authorization(
        &self,
        allowance: Allowance,
        refused: Option<&SecretString>,
    ) -> Result<Option<SecretString>, CallResult> {
        let Some(target) = self.target.filter(|target| target.auth.is_some()) else { return Ok(None) };
        let time_left = allowance.time_left(self.connector.clock.now())?;
        self.connector.target_credentials.authorization(target, refused, time_left).await
    }

    /// The headers that the user asked for.
    async fn own_headers(&self) -> Result<Vec<(String, SecretString)>, CallResult> {
        let given = self.record.callback.iter().flat_map(|callback| &callback.headers);
        let mut headers: Vec<_> = given.map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        if let Some(target) = self.target {
            headers.extend(target_headers(target, &self.connector.secrets).await?);
        }
        Ok(headers)
    }

    async fn headers(&self, request: &Request, own: &[(String, SecretString)]) -> Result<HeaderMap, CallResult> {
        let secrets = self.target.map_or(&self.connector.config.deliveries.callbacks.secrets, |it| &it.secrets);
        let keys = signing_keys(secrets, &self.connector.secrets).await?;
        let record = &self.record;
        let timestamp = self.connector.clock.now().seconds().to_string();
        let signature = sign(&keys, record.id().as_str(), &timestamp, &request.body);
        let link = self.connector.link(record.task.link.as_str()).filter(|_| record.event.is_test());

        let ours = [
            Some(("accept", "application/json")),
            (!request.body.is_empty()).then_some(("content-type", &request.content_type)),
            request.disposition.as_deref().map(|value| ("content-disposition", value)),
            Some(("webhook-id", record.id().as_str())),
            Some(("webhook-timestamp", &timestamp)),
            (!keys.is_empty()).then_some(("webhook-signature", &signature)),
            record.key.as_deref().filter(|_| !request.body.is_empty()).map(|key| ("idempotency-key", key)),
            link.map(|link| (link.wire.headers.test.as_str(), "TRUE")),
        ];
        header_map(ours.into_iter().flatten().chain(own.iter().map(|(name, it)| (name.as_str(), it.expose_secret()))))
    }

    /// It is what it was made as, whatever has become of its target's `key` or `after`.
    fn stakes(&self) -> Stakes {
        match self.record.kind {
            Kind::Action => Stakes::Action,
            _ if self.record.after.is_some() => Stakes::FollowUp,
            _ => Stakes::Notice,
        }
    }
}

impl Allowance {
    pub fn new(permit: CallPermit, timeout: Duration, claimed: Timestamp) -> Self {
        Self { permit, timeout, deadline: Instant::now() + permit.deadline.since(claimed) }
    }

    /// How long a call that starts now may take.
    pub fn time_left(self, now: Timestamp) -> Result<Duration, CallResult> {
        let left = self.permit.deadline.since(now).min(self.deadline.saturating_duration_since(Instant::now()));
        Some(left.min(self.timeout))
            .filter(|left| !left.is_zero())
            .ok_or_else(|| not_yet("the lease had nearly run out"))
    }
}
