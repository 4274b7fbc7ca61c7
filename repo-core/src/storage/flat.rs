//! A partition and a sort key as one byte string, for stores with a single ordered key.
//!
//! A zero byte in the partition is written `00 FF`, and `00 01` ends it. So no partition's form is
//! a prefix of another's, and flat keys sort as their (partition, sort) pairs do.

/// The flat key of a partition and a sort key.
pub fn join(partition: &[u8], sort: &[u8]) -> Vec<u8> {
    let mut flat = Vec::with_capacity(partition.len() + sort.len() + 4);
    append(&mut flat, partition, sort);
    flat
}

/// As [`join`], onto the end of `flat`.
pub fn append(flat: &mut Vec<u8>, partition: &[u8], sort: &[u8]) {
    for part in partition.split_inclusive(|byte| *byte == 0) {
        flat.extend_from_slice(part);
        if part.ends_with(&[0]) {
            flat.push(0xFF);
        }
    }
    flat.extend([0, 1]);
    flat.extend(sort);
}

/// The length of the partition's part, its end mark included.
pub fn prefix_length(flat: &[u8]) -> Option<usize> {
    flat.windows(2)
        .position(|pair| pair == [0, 1])
        .map(|start| start + 2)
}

/// The first flat key past all of a partition's.
pub fn end_of(partition: &[u8]) -> Vec<u8> {
    let mut end = join(partition, &[]);
    end.pop();
    end.push(2);
    end
}

/// The partition and the sort key, or `None` for bytes that [`join`] cannot have made.
pub fn split(flat: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (prefix, sort) = flat.split_at(prefix_length(flat)?);
    let escaped = &prefix[..prefix.len() - 2];
    if !escaped.contains(&0) {
        return Some((escaped.to_vec(), sort.to_vec()));
    }
    let mut partition = Vec::with_capacity(prefix.len());
    let mut bytes = escaped.iter();
    while let Some(byte) = bytes.next() {
        if *byte == 0 && bytes.next() != Some(&0xFF) {
            return None;
        }
        partition.push(*byte);
    }
    Some((partition, sort.to_vec()))
}
