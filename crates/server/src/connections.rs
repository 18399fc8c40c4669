//! Bounds the open connections. A new one closes the oldest, so that strangers who hold theirs open keep nobody out.

use std::collections::BTreeMap;
use std::future::{Ready, ready};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use axum_server::accept::Accept;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

/// Clones share their connections.
#[derive(Clone)]
pub struct Connections {
    most: usize,
    accepted: Arc<AtomicU64>,
    /// What closes each, the oldest first.
    open: Arc<Mutex<BTreeMap<u64, CancellationToken>>>,
}

/// A socket that fails once it has had to make room.
pub struct Connection {
    socket: TcpStream,
    number: u64,
    all: Connections,
    closed: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Connections {
    pub fn up_to(most: usize) -> Self {
        Self { most, accepted: Arc::default(), open: Arc::default() }
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<u64, CancellationToken>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S> Accept<TcpStream, S> for Connections {
    type Stream = Connection;
    type Service = S;
    type Future = Ready<io::Result<(Connection, S)>>;

    fn accept(&self, socket: TcpStream, service: S) -> Self::Future {
        let (mut open, close) = (self.open(), CancellationToken::new());
        let number = self.accepted.fetch_add(1, Ordering::Relaxed);
        open.insert(number, close.clone());
        if open.len() > self.most {
            open.pop_first().inspect(|(_, oldest)| oldest.cancel());
        }
        drop(open);
        let connection = Connection { socket, number, all: self.clone(), closed: Box::pin(close.cancelled_owned()) };
        ready(connection.socket.set_nodelay(true).map(|()| (connection, service)))
    }
}

impl Connection {
    fn socket(&mut self, context: &mut Context) -> io::Result<Pin<&mut TcpStream>> {
        match self.closed.as_mut().poll(context) {
            Poll::Ready(()) => Err(io::Error::other("it was closed to make room for a newer one")),
            Poll::Pending => Ok(Pin::new(&mut self.socket)),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.all.open().remove(&self.number);
    }
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.get_mut().socket(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().socket(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(self: Pin<&mut Self>, context: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        self.get_mut().socket(context)?.poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().socket(context)?.poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_new_connection_closes_the_oldest_and_only_when_there_is_no_room() {
        let (listener, connections) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Connections::up_to(2));
        let mut callers = Vec::new();
        let mut connect = async || {
            let mut caller = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            caller.write_all(b"ab").await.unwrap();
            callers.push(caller);
            connections.accept(listener.accept().await.unwrap().0, ()).await.unwrap().0
        };
        let mut first = connect().await;
        drop(connect().await);
        let mut second = connect().await;
        assert_eq!(first.read_u8().await.unwrap(), b'a');

        let mut third = connect().await;
        assert!(first.read_u8().await.is_err());
        assert_eq!((second.read_u8().await.unwrap(), third.read_u8().await.unwrap()), (b'a', b'a'));
    }
}
