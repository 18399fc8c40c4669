//! Reads the body of a request, within its limit.

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::sync::Semaphore;

use crate::Problem;

/// Anyone can send a body whose signature has yet to be checked, so all those of a process share this many bytes.
static ROOM_FOR_STRANGERS: Semaphore = Semaphore::const_new(32 * 1024 * 1024);

/// For a caller who has been checked.
pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    read(body, limit, |_| Ok(())).await
}

/// For a caller who cannot be checked without it.
pub(crate) async fn read_strangers_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let full = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "too many bodies are arriving: try again");
    let mut room = ROOM_FOR_STRANGERS.try_acquire_many(0).map_err(full)?;
    let take_room =
        |bytes| ROOM_FOR_STRANGERS.try_acquire_many(bytes as u32).map(|more| room.merge(more)).map_err(full);
    read(body, limit, take_room).await
}

async fn read(
    body: Body,
    limit: usize,
    mut take_room: impl FnMut(usize) -> Result<(), Problem>,
) -> Result<Bytes, Problem> {
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| Problem::bad_request("invalid_body", "the body was cut off"))?;
        if bytes.len() + piece.len() > limit {
            return Err(Problem::too_large(limit));
        }
        take_room(piece.len())?;
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes.into())
}
