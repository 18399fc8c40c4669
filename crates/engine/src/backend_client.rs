//! The client for a backend's requests, which its creates and its pairs share.

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::TaskKey;
use equitri_wire::backend::BackendClient;

use crate::connector::Connector;

/// `test` is the task, if that is a test.
pub(crate) fn client<'a>(
    connector: &'a Connector,
    (target, backend): (&'a Target, &'a Backend),
    test: Option<&TaskKey>,
) -> BackendClient<'a> {
    let header =
        |task: &TaskKey| connector.link(task.link.as_str()).map_or("x-test", |link| link.wire.headers.test.as_str());
    BackendClient {
        target,
        backend,
        test_header: test.map(header),
        timeout: target.rules.timeout,
        network: &*connector.network,
        secrets: &connector.secrets,
        credentials: &connector.target_credentials,
        clock: &connector.clock,
    }
}
