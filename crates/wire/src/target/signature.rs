//! Signatures as Standard Webhooks prescribes them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

/// The value of `webhook-signature`. Each key signs, so a receiver can change keys at its own pace.
pub fn sign(keys: &[Vec<u8>], id: &str, timestamp: &str, body: &[u8]) -> String {
    let one = |key: &Vec<u8>| {
        let mut mac = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key));
        [id.as_bytes(), b".", timestamp.as_bytes(), b".", body].into_iter().for_each(|part| mac.update(part));
        format!("v1,{}", STANDARD.encode(mac.sign()))
    };
    keys.iter().map(one).collect::<Vec<_>>().join(" ")
}
