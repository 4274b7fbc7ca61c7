//! seccomp: the system calls that a filter has no need of, and that Landlock lets through.

use std::{collections::BTreeMap, error::Error};

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Calls too new for `libc` to name on every processor. Their numbers are the same on all.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;

const REFUSED: [i64; 27] = [
    // The network, and the admin socket. io_uring can make sockets too.
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_bind,
    libc::SYS_io_uring_setup,
    // Changes to a file that need only its path.
    libc::SYS_truncate,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    REMOVEXATTRAT,
    // The user's keys, and what other processes share.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_shmat,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    // New namespaces, and leaving the process group that is killed with the worker.
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_setsid,
    libc::SYS_setpgid,
];

/// Older forms of the same calls.
#[cfg(target_arch = "x86_64")]
const ALSO_REFUSED: &[i64] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const ALSO_REFUSED: &[i64] = &[];

/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;
const SUCCESS: i32 = 0;
const SOCKET_TYPE_MASK: u64 = 0xF;

/// The error says what is left open.
pub(super) fn restrict(pretends_to_listen: bool) -> Result<(), String> {
    apply(pretends_to_listen).map_err(|cause| {
        format!("filters can reach the network and the admin socket, since seccomp failed: {cause}")
    })
}

fn apply(pretends_to_listen: bool) -> Result<(), Box<dyn Error>> {
    let mut rules = BTreeMap::new();
    for call in REFUSED.iter().chain(ALSO_REFUSED) {
        rules.insert(*call, Vec::new());
    }
    // A pair of datagram sockets could send to any other. A pair of streams is only a pipe.
    let datagram_types = [libc::SOCK_DGRAM, libc::SOCK_RAW];
    let mut of_datagrams = Vec::new();
    for kind in datagram_types {
        let has_type = SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK);
        of_datagrams.push(when_argument(1, has_type, kind as u64)?);
    }
    rules.insert(libc::SYS_socketpair, of_datagrams.clone());
    if pretends_to_listen {
        // A local stream that can neither connect nor be given a name leads nowhere.
        let mut all_but_local_streams = of_datagrams;
        all_but_local_streams.push(when_argument(0, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?);
        rules.insert(libc::SYS_socket, all_but_local_streams);
        rules.remove(&libc::SYS_bind);
        let skipped = [libc::SYS_bind, libc::SYS_listen].map(|call| (call, Vec::new()));
        answer_with(SUCCESS, skipped.into())?;
    }
    // With no path, it sets the times of a file that is already open.
    let with_path = when_argument(1, SeccompCmpOp::Ne, 0)?;
    rules.insert(libc::SYS_utimensat, vec![with_path]);
    answer_with(libc::EPERM, rules)?;

    // A server that runs as root would otherwise pass its privileges on.
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, none)?)
}

/// Has the kernel give this error number for the calls, and not make them.
fn answer_with(
    number: i32,
    mut rules: BTreeMap<i64, Vec<SeccompRule>>,
) -> Result<(), Box<dyn Error>> {
    for (call, conditions) in rules.clone() {
        rules.insert(call | X32, conditions);
    }
    let answer = SeccompAction::Errno(number as u32);
    let processor = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, answer, processor)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

fn when_argument(
    position: u8,
    comparison: SeccompCmpOp,
    value: u64,
) -> Result<SeccompRule, seccompiler::BackendError> {
    let condition = SeccompCondition::new(position, SeccompCmpArgLen::Qword, comparison, value)?;
    SeccompRule::new(vec![condition])
}
