//! The headers with which a write asks to be called when its operation ends.

use std::fmt::Display;

use axum::http::HeaderMap;
use equitri_config::Config;
use equitri_config::delivery::check_header;
use equitri_protocol::delivery::Callback;
use equitri_protocol::parse_json;
use url::Url;

use crate::Problem;

const URL: &str = "Callback-Url";
const HEADERS: &str = "Callback-Headers";
const TEMPLATE: &str = "Callback-Template";
const MAX_HEADER_BYTES: usize = 8 * 1024;
/// API Gateway takes 10,240 bytes for a request's line and all its headers. This leaves it 1 KiB for the rest.
const MAX_BYTES_TOGETHER: usize = 9 * 1024;

/// `None` if the request asks for no callback.
pub fn requested(config: &Config, request: &HeaderMap) -> Result<Option<Callback>, Problem> {
    let (headers, template) = (text(request, HEADERS)?, text(request, TEMPLATE)?);
    let Some(url) = text(request, URL)? else {
        let stray = headers.and(Some(HEADERS)).or(template.and(Some(TEMPLATE)));
        return stray.map_or(Ok(None), |header| Err(malformed(header, format!("needs a {URL}"))));
    };
    if [Some(url), headers, template].into_iter().flatten().map(str::len).sum::<usize>() > MAX_BYTES_TOGETHER {
        return Err(malformed(URL, format!("and the other two have more than {MAX_BYTES_TOGETHER} bytes together")));
    }
    let url = Url::parse(url).map_err(|error| malformed(URL, format!("is not a URL: {error}")))?;
    let headers = headers.map(read_headers).transpose()?.unwrap_or_default();

    let refused = |code, header, problem: &str| Problem::unprocessable(code, format!("{header} {problem}"));
    let deliveries = &config.deliveries;
    deliveries.callbacks.check(&url).map_err(|problem| refused("callback_not_allowed", URL, problem))?;
    if template.is_some_and(|name| !deliveries.templates.names().contains(&name)) {
        return Err(refused("unknown_template", TEMPLATE, "names no template of the configuration"));
    }
    Ok(Some(Callback { url, headers, template: template.map(str::to_owned) }))
}

fn text<'a>(request: &'a HeaderMap, header: &'static str) -> Result<Option<&'a str>, Problem> {
    match request.get_all(header).iter().collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [value] if value.len() > MAX_HEADER_BYTES => {
            Err(malformed(header, format!("is longer than {MAX_HEADER_BYTES} bytes")))
        }
        [value] => str::from_utf8(value.as_bytes()).map(Some).map_err(|_| malformed(header, "is not UTF-8")),
        _ => Err(malformed(header, "is given more than once")),
    }
}

fn read_headers(json: &str) -> Result<Vec<(String, String)>, Problem> {
    let shape = || malformed(HEADERS, r#"must be a JSON object of texts, such as {"Authorization": "Bearer ..."}"#);
    let json = parse_json(json.as_bytes()).map_err(|_| shape())?;
    let header = |(index, (name, value)): (usize, (&String, &serde_json::Value))| {
        let value = value.as_str().ok_or_else(shape)?;
        check_header(name, value).map_err(|problem| malformed(HEADERS, format!("member {} {problem}", index + 1)))?;
        Ok((name.clone(), value.to_owned()))
    };
    json.as_object().ok_or_else(shape)?.iter().enumerate().map(header).collect()
}

/// It quotes nothing of the request, whose headers and query may be secrets.
fn malformed(header: &str, problem: impl Display) -> Problem {
    Problem::bad_request("invalid_callback", format!("{header} {problem}"))
}
