//! What the fuzz targets reach of HBase's protocol.

use futures::executor::block_on;

use super::{
    failures, message,
    wire::{self, Reply},
};

/// The bytes as a gateway's reply. It panics if it finds a fault.
pub fn reply(bytes: &[u8]) {
    if let Ok(whole) = block_on(message::read(bytes)) {
        assert!(bytes.starts_with(&whole));
    }
    let fields = match wire::decode_reply(bytes) {
        Ok(Reply::Answer(fields)) => fields,
        Ok(Reply::Refusal(refusal)) => {
            failures::of_cluster("documents", &refusal.message);
            return;
        }
        Err(_) => return,
    };

    let written = wire::encode_call("get", &fields).unwrap();
    assert_eq!(block_on(message::read(&written[..])).unwrap(), written);
    let again = wire::decode_reply(&written);
    assert!(matches!(again, Ok(Reply::Answer(again)) if again == fields));
}
