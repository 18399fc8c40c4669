//! The HTTP client under object_store. Its own would bring a second TLS library, which is slow to start.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
};
use reqwest::{Body, Client, Request, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(25);
/// Connections die while Lambda is frozen.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub(super) struct Transport(Arc<OnceLock<Result<Client, String>>>);

impl Transport {
    pub fn client(&self) -> Result<Client, String> {
        let build = || {
            let builder =
                Client::builder().no_proxy().redirect(redirect::Policy::none()).pool_idle_timeout(IDLE_TIMEOUT);
            builder.connect_timeout(CONNECT_TIMEOUT).timeout(CALL_TIMEOUT).build().map_err(|error| error.to_string())
        };
        self.0.get_or_init(build).clone()
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let client = self.client().map_err(|error| HttpError::new_boxed(HttpErrorKind::Unknown, error.into()))?;
        let request = Request::try_from(request.map(Body::wrap)).map_err(classify)?;
        let mut response = client.execute(request).await.map_err(classify)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut answer = HttpResponse::new(HttpResponseBody::new(Body::from(response).map_err(classify)));
        (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
        Ok(answer)
    }
}

/// The kind decides whether object_store repeats the request.
fn classify(error: reqwest::Error) -> HttpError {
    let kind = match () {
        () if error.is_connect() => HttpErrorKind::Connect,
        () if error.is_timeout() => HttpErrorKind::Timeout,
        () => HttpErrorKind::Interrupted,
    };
    HttpError::new(kind, error.without_url())
}
