//! Reads the answer to a FETCH whose attachments hold their files in base64. One file at a time is in memory.

use std::borrow::Cow;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use equitri_config::MAX_TASK_BYTES;
use equitri_protocol::files::{Extractor, FileRef, FileRules, Found};
use flate2::write::MultiGzDecoder;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use reqwest::Response;
use ring::digest::{Context, SHA256};
use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::NoAnswer;
use crate::body::{GZIP_START, check_encoding};

/// With all its contents, and unpacked. It is below the room that Lambda has for temporary files.
pub(super) const MAX_INLINE_ANSWER_BYTES: usize = 500_000_000;
/// Gzip unpacks to a thousand times its size at most.
const PACKED_STEP: usize = 2048;
const READ_STEP: usize = 256 * 1024;

/// Takes each content as it is found.
#[async_trait::async_trait]
pub trait Keeper: Sync {
    async fn keep(&self, file: &FileRef, bytes: BoxStream<'static, io::Result<Bytes>>) -> Result<(), String>;
}

struct Reader<'a> {
    extractor: Extractor,
    max_file: usize,
    keeper: Option<&'a dyn Keeper>,
    total: usize,
    /// The content that is arriving.
    text: Vec<u8>,
    /// It takes over from `text` if that grows beyond what any file within the limit needs.
    spill: Option<Spill>,
}

struct Spill {
    file: File,
    digest: Context,
    size: usize,
}

enum Stop {
    TooLarge(usize),
    Failed(String),
}

/// `bytes` are at most a file's limit, which is far below 4 GB.
pub fn reference_to(bytes: &[u8]) -> FileRef {
    let mut digest = Context::new(&SHA256);
    digest.update(bytes);
    reference(digest, bytes.len())
}

/// The answer with a reference in place of each content. The inner error is the limit that the answer has passed.
pub(super) async fn read(
    response: Response,
    rules: &FileRules,
    keeper: Option<&dyn Keeper>,
) -> Result<Result<Vec<u8>, usize>, String> {
    let (extractor, max_file) = (Extractor::new(rules, MAX_TASK_BYTES), rules.max_file as usize);
    let mut reader = Reader { extractor, max_file, keeper, total: 0, text: Vec::new(), spill: None };
    match reader.read_all(response).await {
        Ok(()) => Ok(Ok(reader.extractor.finish())),
        Err(Stop::TooLarge(limit)) => Ok(Err(limit)),
        Err(Stop::Failed(cause)) => Err(cause),
    }
}

impl Reader<'_> {
    async fn read_all(&mut self, mut response: Response) -> Result<(), Stop> {
        check_encoding(&response).map_err(Stop::Failed)?;
        if response.content_length().is_some_and(|length| length > MAX_INLINE_ANSWER_BYTES as u64) {
            return Err(Stop::TooLarge(MAX_INLINE_ANSWER_BYTES));
        }
        let damaged = |error| Stop::Failed(format!("the answer's gzip is damaged: {error}"));
        let mut gzip = None;
        while let Some(chunk) = response.chunk().await.map_err(|error| Stop::Failed(NoAnswer::from(error).into()))? {
            if self.total == 0 && gzip.is_none() && chunk.starts_with(&GZIP_START[..1]) {
                gzip = Some(MultiGzDecoder::new(Vec::new()));
            }
            let Some(gzip) = &mut gzip else {
                self.read(&chunk).await?;
                continue;
            };
            for packed in chunk.chunks(PACKED_STEP) {
                gzip.write_all(packed).map_err(damaged)?;
                self.read(&std::mem::take(gzip.get_mut())).await?;
            }
        }
        self.read(&gzip.map(MultiGzDecoder::finish).transpose().map_err(damaged)?.unwrap_or_default()).await
    }

    async fn read(&mut self, mut input: &[u8]) -> Result<(), Stop> {
        self.total += input.len();
        if self.total > MAX_INLINE_ANSWER_BYTES {
            return Err(Stop::TooLarge(MAX_INLINE_ANSWER_BYTES));
        }
        while let Some(found) = self.extractor.read(&mut input).map_err(|_| Stop::TooLarge(MAX_TASK_BYTES))? {
            match found {
                Found::Text(text) => self.add(text).await?,
                Found::End => self.end().await?,
            }
        }
        Ok(())
    }

    async fn add(&mut self, text: &[u8]) -> io::Result<()> {
        self.text.extend_from_slice(text);
        // Base64 takes a third more than the file. The rest is room for line ends and escapes.
        if self.text.len() <= 2 * self.max_file + READ_STEP {
            return Ok(());
        }
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill { file: tempfile::tempfile()?.into(), digest: Context::new(&SHA256), size: 0 }),
        };
        spill.write(&std::mem::take(&mut self.text)).await
    }

    async fn end(&mut self) -> Result<(), Stop> {
        let text = std::mem::take(&mut self.text);
        let (file, bytes) = match self.spill.take() {
            None if text.is_empty() => return Ok(()),
            None => {
                let (file, bytes) = match decode_exactly(&text).filter(|bytes| bytes.len() <= self.max_file) {
                    Some(bytes) => (reference_to(&bytes), bytes),
                    None => (reference_to(&text).verbatim(), text),
                };
                (file, stream::iter([Ok(bytes.into())]).boxed())
            }
            Some(mut spill) => {
                spill.write(&text).await?;
                spill.file.flush().await?;
                spill.file.rewind().await?;
                (
                    reference(spill.digest, spill.size).verbatim(),
                    ReaderStream::with_capacity(spill.file, READ_STEP).boxed(),
                )
            }
        };
        self.extractor.replace(&file);
        match self.keeper {
            Some(keeper) => keeper.keep(&file, bytes).await.map_err(Stop::Failed),
            None => Ok(()),
        }
    }
}

impl Spill {
    async fn write(&mut self, text: &[u8]) -> io::Result<()> {
        self.digest.update(text);
        self.size += text.len();
        self.file.write_all(text).await
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("a large content could not be put in a temporary file: {error}"))
    }
}

/// `None` unless encoding the bytes again gives the same JSON string. Some libraries escape `/` or `+` in it.
fn decode_exactly(text: &[u8]) -> Option<Vec<u8>> {
    let unescaped = || serde_json::from_slice::<String>(&[b"\"", text, b"\""].concat()).ok().map(String::into_bytes);
    STANDARD.decode(if text.contains(&b'\\') { Cow::Owned(unescaped()?) } else { Cow::Borrowed(text) }).ok()
}

fn reference(digest: Context, size: usize) -> FileRef {
    FileRef::new(digest.finish().as_ref().try_into().unwrap_or_default(), size.try_into().unwrap_or(u32::MAX))
}
