//! The words for a program's mistakes: what is wrong, which lines take part, and the cure.

use warpbook_device::{
    Site,
    sim::{self, Usage},
};

use super::{
    allocations::{Allocation, Allocations, Delivery, Space},
    call::{Origin, Stop},
    code::Code,
    hazards::Access,
};
use crate::{Finding, Kind, files::Files, hopper::NEEDS_HOPPER, report::dimensions};

pub const IN_A_GRAPH: &str = "a graph";
pub const LOST_OUTPUT: &str = "a kernel's `printf` was lost, as on a card, since the program ended without waiting for it; call cudaDeviceSynchronize() before the end";
pub const TIMES: &str =
    "the times that the program measured are the simulator's, and say nothing of a card's";

/// In a message, the name of the function that was called.
const CALLED: &str = "{called}";
/// Addresses below this one come from a null pointer.
const NULL_PAGE: u64 = 1 << 16;

/// A mistake that has yet to be given the line of its call.
pub struct Mistake {
    kind: Kind,
    message: String,
    cure: &'static str,
    places: Vec<(Site, String)>,
}

/// Which end of a copy or a set is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Destination,
    Source,
}

impl End {
    fn word(self) -> &'static str {
        match self {
            End::Destination => "destination",
            End::Source => "source",
        }
    }
}

fn new(kind: impl Into<Kind>, message: String, cure: &'static str) -> Mistake {
    Mistake {
        kind: kind.into(),
        message,
        cure,
        places: Vec::new(),
    }
}

fn site(origin: &Option<std::rc::Rc<Origin>>) -> Option<&Site> {
    origin.as_ref()?.site()
}

impl Mistake {
    pub fn failed_call(code: Code, reason: String) -> Self {
        let cure =
            "Mend the call. Check what each call returns, so that an error shows where it happens.";
        new(
            Kind::FailedCall,
            format!("{CALLED} fails with {}: {reason}", code.name()),
            cure,
        )
    }

    pub fn and(mut self, site: Option<&Site>, label: impl Into<String>) -> Self {
        self.places
            .extend(site.map(|site| (site.clone(), label.into())));
        self
    }

    fn and_made(self, allocation: &Allocation) -> Self {
        self.and(
            site(&allocation.made),
            format!("`{}` is allocated here", allocation.name),
        )
    }

    /// The call returns this code because of it.
    pub fn fails(self, code: Code) -> Stop {
        Stop::Fails(code, Some(Box::new(self)))
    }

    pub fn at(self, origin: &Origin, files: &Files) -> Finding {
        let called = match origin.is_launch() {
            true => "the launch".to_owned(),
            false => format!("`{}`", origin.name),
        };
        let site = origin.site().cloned().unwrap_or_else(|| files.nowhere());
        let finding = Finding::new(
            self.kind,
            site,
            self.message.replacen(CALLED, &called, 1),
            self.cure,
        );
        let finding = self
            .places
            .iter()
            .fold(finding, |it, (site, label)| it.and(Some(site), label));
        finding.and(origin.sites.get(1), "called from here")
    }
}

// Calls that cannot be served.

pub fn unsupported(what: &str) -> Mistake {
    let cure = "This is no mistake of yours. The book's reference lists what the simulator offers; for the rest, use a card.";
    new(
        sim::Kind::Unsupported,
        format!("the simulator lacks {what}"),
        cure,
    )
}

pub fn refused_tensor_map(reason: &str, cure: &'static str) -> Mistake {
    let message = format!("{CALLED} makes no tensor map: {reason}");
    new(Kind::FailedCall, message, cure)
}

pub fn spoilt_capture(code: Code, reason: &str, began: &Origin) -> Mistake {
    let cure = "Between cudaStreamBeginCapture and cudaStreamEndCapture, only add work to the captured streams. Wait, allocate and free outside.";
    Mistake {
        cure,
        ..Mistake::failed_call(code, reason.to_owned())
    }
    .and(began.site(), "the capture begins here")
}

pub fn destroyed(what: &str, by: &Origin) -> Mistake {
    let message = format!("{CALLED} is given {what} that has been destroyed");
    new(
        Kind::UseAfterFree,
        message,
        "Destroy it only after its last use.",
    )
    .and(by.site(), "it is destroyed here")
}

// Launches.

/// The limit that a launch breaks.
pub enum Excess {
    Empty,
    Threads {
        threads: u64,
        most: u32,
    },
    Dimension {
        of: &'static str,
        axis: char,
        most: u32,
    },
    Shared {
        bytes: u64,
        most: u32,
    },
    Cooperative {
        blocks: u64,
        most: u32,
    },
    Cluster(BadCluster),
}

/// What is wrong with a launch's clusters.
pub enum BadCluster {
    /// The architecture has none.
    Unknown,
    Missing,
    Empty([u32; 3]),
    Differs {
        given: [u32; 3],
        fixed: [u32; 3],
    },
    Large {
        blocks: u64,
        most: u32,
    },
    Uneven([u32; 3]),
}

impl BadCluster {
    /// The reason, and the cure.
    pub fn words(self) -> (String, &'static str) {
        const GIVE: &str = "Give the cluster's size once: with `__cluster_dims__` on the kernel, or with cudaLaunchAttributeClusterDimension.";
        match self {
            Self::Unknown => ("this card has no clusters".to_owned(), NEEDS_HOPPER),
            Self::Missing => ("no size is given for its clusters".to_owned(), GIVE),
            Self::Empty([x, y, z]) => (
                format!("its clusters have {x} x {y} x {z} blocks"),
                "Set all of `x`, `y` and `z`. An axis that you do not use is 1.",
            ),
            Self::Differs { given, fixed } => (
                format!(
                    "it asks for clusters of {}, and the kernel's have {}",
                    dimensions(given),
                    dimensions(fixed)
                ),
                GIVE,
            ),
            Self::Large { blocks, most } => (
                format!("a cluster has {blocks} blocks, and this kernel's may have {most}"),
                "Use smaller clusters. More than 8 blocks need cudaFuncAttributeNonPortableClusterSizeAllowed, and a third number in `__launch_bounds__` is a limit too.",
            ),
            Self::Uneven(cluster) => (
                format!(
                    "its grid is not made of whole clusters of {}",
                    dimensions(cluster)
                ),
                "The grid counts blocks. Round it up to a multiple of the cluster's size, along each axis.",
            ),
        }
    }
}

pub fn refused_launch(kernel: &str, [grid, block]: [[u32; 3]; 2], excess: Excess) -> Mistake {
    let (reason, cure) = match excess {
        Excess::Empty => (
            "a size is 0".to_owned(),
            "Skip the launch when there is nothing to do, and round the number of blocks up: (n + threads - 1) / threads.",
        ),
        Excess::Threads { threads, most } => (
            format!("a block has {threads} threads, and this kernel may have {most}"),
            "Use smaller blocks, and more of them. The grid comes first in <<<grid, block>>>.",
        ),
        Excess::Dimension { of, axis, most } => (
            format!("a {of} may have at most {most} along {axis}"),
            "Put the long dimension along x, or let each thread loop.",
        ),
        Excess::Shared { bytes, most } => (
            format!("it asks for {bytes} bytes of dynamic shared memory, and may have {most}"),
            "Use less, or raise the limit with cudaFuncSetAttribute and cudaFuncAttributeMaxDynamicSharedMemorySize.",
        ),
        Excess::Cooperative { blocks, most } => (
            format!("all its {blocks} blocks must run at once, and the device holds {most}"),
            "Size the grid from cudaOccupancyMaxActiveBlocksPerMultiprocessor and the number of multiprocessors.",
        ),
        Excess::Cluster(bad) => bad.words(),
    };
    let (grid, block) = (dimensions(grid), dimensions(block));
    new(
        Kind::RefusedLaunch,
        format!("`{kernel}<<<{grid}, {block}>>>` never runs: {reason}"),
        cure,
    )
}

/// One of the simulator's findings, with the line of its launch.
pub fn of_kernel(seen: sim::Finding, launch: &Origin, files: &Files) -> Finding {
    let own = seen.site.and_then(|it| files.site(&it));
    let launched = launch.site().filter(|_| own.is_some());
    let site = own
        .or(launch.site().cloned())
        .unwrap_or_else(|| files.nowhere());
    let (related, label) = seen.related.unzip();
    Finding::new(seen.kind, site, seen.message, &seen.cure)
        .and(
            related.and_then(|it| files.site(&it)).as_ref(),
            label.unwrap_or_default(),
        )
        .and(launched, "in this launch")
}

/// Adds the copy that filled only a part of the array which a finding calls unset.
pub fn with_short_copy(finding: Finding, allocations: &Allocations) -> Finding {
    let is_named = |it: &&Allocation| {
        ['`', '[']
            .iter()
            .any(|end| finding.message.contains(&format!("`{}{end}", it.name)))
    };
    let mut short = allocations.live().filter(is_named).filter_map(|it| {
        let (by, bytes) = it.filled.as_ref().filter(|(_, bytes)| *bytes < it.bytes)?;
        Some((
            by.site(),
            format!("fills only {bytes} of {} bytes", it.bytes),
        ))
    });
    match short
        .next()
        .filter(|_| finding.kind == sim::Kind::Uninitialized.into())
    {
        Some((site, label)) => finding.and(site, label),
        None => finding,
    }
}

/// What it means that a kernel was stopped at an address of no array, if the runtime can tell.
pub fn stray_pointer(
    kernel: &str,
    address: u64,
    allocation: Option<&Allocation>,
) -> Option<Mistake> {
    Some(match allocation {
        Some(it) if it.freed.is_some() => use_after_free(kernel, it),
        Some(it) if it.buffer.is_none() => unsupported(&format!(
            "the use of pinned memory as large as `{}` by a kernel that is not given it as an argument",
            it.name
        )),
        None if (NULL_PAGE..1 << 48).contains(&address) => new(
            Kind::HostPointer,
            format!(
                "{kernel} is given a pointer to the host's memory, which the device cannot reach"
            ),
            "Allocate with cudaMalloc, copy the data there, and pass that pointer. Pointers inside a struct must be device pointers too.",
        ),
        _ => return None,
    })
}

pub fn other_devices_memory(kernel: &str, device: usize, allocation: &Allocation) -> Mistake {
    let message = format!(
        "{kernel} runs on device {device}, and uses `{}`, which is on device {}",
        allocation.name, allocation.device
    );
    let cure = "Call cudaSetDevice before allocating and before launching, copy with cudaMemcpyPeer, or call cudaDeviceEnablePeerAccess.";
    new(Kind::DevicePointer, message, cure).and_made(allocation)
}

// Copies and sets.

pub fn overrun(
    end: End,
    bytes: u64,
    room: u64,
    name: Option<&str>,
    allocation: Option<&Allocation>,
) -> Mistake {
    let name = name.map(|it| format!(" `{it}`")).unwrap_or_default();
    let message = format!(
        "{CALLED} needs {bytes} bytes, but its {}{name} has only {room} from that address on",
        end.word()
    );
    let mistake = new(
        Kind::BadCopy,
        message,
        "A size counts bytes: give the number of elements times sizeof, and the same to the allocation.",
    );
    allocation.into_iter().fold(mistake, Mistake::and_made)
}

/// What an address turns out to be, where one of the device's is needed.
pub enum NotOnDevice<'a> {
    Null,
    Symbol(&'a str),
    /// The address of a pointer variable.
    Pointer(&'a str),
    Host(Option<&'a str>),
    Unknown,
}

pub fn not_on_device(end: End, found: NotOnDevice) -> Mistake {
    const DIRECTION: &str = "The destination comes first, then the source, and the kind must match them. A device pointer comes from cudaMalloc.";
    let (what, cure) = match found {
        NotOnDevice::Null => (
            "is a null pointer".to_owned(),
            "Allocate it first, and check that this succeeds. A function that allocates for its caller needs the pointer's address.",
        ),
        NotOnDevice::Symbol(name) => (
            format!("is the host's stand-in for `{name}`, and not its address on the device"),
            "Use cudaMemcpyToSymbol and cudaMemcpyFromSymbol for such a variable.",
        ),
        NotOnDevice::Pointer(name) => (
            format!("is the variable `{name}` itself, and not the memory that it points to"),
            "Leave out the `&`: only the functions that allocate need it.",
        ),
        NotOnDevice::Host(Some(name)) => (
            format!("must be on the device, but `{name}` is the host's memory"),
            DIRECTION,
        ),
        NotOnDevice::Host(None) => (
            "must be on the device, but is the host's memory".to_owned(),
            DIRECTION,
        ),
        NotOnDevice::Unknown => (
            "is no address that the runtime gave out".to_owned(),
            DIRECTION,
        ),
    };
    new(
        Kind::BadCopy,
        format!("the {} of {CALLED} {what}", end.word()),
        cure,
    )
}

pub fn not_on_host(end: End, allocation: &Allocation) -> Mistake {
    let message = format!(
        "the kind of {CALLED} says that its {} is on the host, but `{}` is on the device",
        end.word(),
        allocation.name
    );
    let cure = "The destination comes first, then the source, and the kind must match them.";
    new(Kind::BadCopy, message, cure).and_made(allocation)
}

// Lifetimes.

pub fn use_after_free(user: &str, allocation: &Allocation) -> Mistake {
    let user = if user.is_empty() { CALLED } else { user };
    let message = format!("{user} uses `{}`, which has been freed", allocation.name);
    new(
        Kind::UseAfterFree,
        message,
        "Free memory only after its last use.",
    )
    .and(site(&allocation.freed), "it is freed here")
}

pub fn double_free(allocation: &Allocation) -> Mistake {
    let cure = "Free it once. A class that frees in its destructor must not be copied: pass it by reference.";
    let first = allocation.freed.as_ref().map_or(&[][..], |it| &it.sites);
    new(
        Kind::DoubleFree,
        format!("`{}` is freed a second time", allocation.name),
        cure,
    )
    .and(first.first(), "it is first freed here")
    .and(first.get(1), "the first time, from here")
}

/// `freer` is empty for the function that was called.
pub fn bad_free(freer: &str, address: u64, allocation: Option<&Allocation>) -> Mistake {
    let freer = if freer.is_empty() { CALLED } else { freer };
    let cure = "Give back the very pointer that you got: to cudaFree from cudaMalloc and cudaMallocManaged, to cudaFreeHost from cudaMallocHost, and to free from malloc.";
    let what = match allocation {
        None => "a pointer that the runtime did not give out".to_owned(),
        Some(it) if it.start != address => {
            format!("a pointer into `{}`, and not to its start", it.name)
        }
        Some(it) => format!(
            "`{}`, which is {}",
            it.name,
            match it.space {
                Space::Device => "device memory",
                Space::Symbol => "a variable",
                Space::Managed => "managed memory",
                Space::Pinned => "pinned memory",
                Space::Registered => "the program's own memory",
            }
        ),
    };
    allocation.into_iter().fold(
        new(Kind::BadFree, format!("{freer} is given {what}"), cure),
        Mistake::and_made,
    )
}

pub fn leak(leaked: Vec<&Allocation>) -> Option<String> {
    const MOST_NAMED: usize = 4;
    let name = |it: &&Allocation| match site(&it.made) {
        Some(Site { file, line }) => format!("`{}` ({file}:{line})", it.name),
        None => format!("`{}`", it.name),
    };
    let mut names = Vec::from_iter(leaked.iter().take(MOST_NAMED).map(name));
    names.extend(
        (leaked.len() > MOST_NAMED).then(|| format!("and {} more", leaked.len() - MOST_NAMED)),
    );
    let bytes: usize = leaked.iter().map(|it| it.bytes).sum();
    (bytes > 0).then(|| format!("{bytes} bytes were never freed: {}", names.join(", ")))
}

// Races.

fn verb(usage: Usage) -> &'static str {
    match usage {
        Usage::Read => "reads",
        _ => "writes",
    }
}

fn race(message: String, cure: &'static str, offset: usize, earlier: &Access) -> Mistake {
    new(sim::Kind::Race, message, cure)
        .and(earlier.by.origin.site(), "this may still be running")
        .and(
            earlier.line_at(offset),
            format!("that kernel {} it here", verb(earlier.usage)),
        )
}

pub fn stream_race(
    allocation: &Allocation,
    offset: usize,
    later: &Access,
    earlier: &Access,
) -> Mistake {
    let is_in_graph = [later, earlier].iter().all(|it| it.by.stream == IN_A_GRAPH);
    let cure = match is_in_graph {
        true => "Make one node depend on the other. In a capture, order the streams with an event.",
        false => {
            "Put both in one stream, or record an event after the first and make the second's stream wait for it with cudaStreamWaitEvent."
        }
    };
    let does = |it: &Access| match it.by.origin.name.as_str() {
        "cudaFreeAsync" => "frees",
        "cudaMallocAsync" => "allocates",
        _ => verb(it.usage),
    };
    let message = format!(
        "{} {} {} in {}, and {} {} it in {}, and nothing orders the two",
        later.by.what,
        does(later),
        allocation.place(offset),
        later.by.stream,
        earlier.by.what,
        does(earlier),
        earlier.by.stream
    );
    race(message, cure, offset, earlier).and(
        later.line_at(offset),
        format!("this kernel {} it here", verb(later.usage)),
    )
}

pub fn host_race(
    allocation: &Allocation,
    offset: usize,
    usage: Usage,
    earlier: &Access,
) -> Mistake {
    let message = format!(
        "the host {} {} without having waited for {}, which {} it",
        verb(usage),
        allocation.place(offset),
        earlier.by.what,
        verb(earlier.usage)
    );
    let cure = "A launch or an asynchronous copy returns before its work is done. Wait first, with cudaDeviceSynchronize, cudaStreamSynchronize or cudaEventSynchronize.";
    race(message, cure, offset, earlier)
}

// The host code.

pub fn device_pointer_on_host(usage: Usage, allocation: Option<&Allocation>) -> Mistake {
    let what = allocation.map_or("the device's memory".to_owned(), |it| {
        format!("`{}`, which is on the device", it.name)
    });
    let cure = "Only kernels can use a pointer from cudaMalloc. Copy with cudaMemcpy, or allocate with cudaMallocManaged.";
    let mistake = new(
        Kind::DevicePointer,
        format!("the host {} {what}", verb(usage)),
        cure,
    );
    allocation.into_iter().fold(mistake, Mistake::and_made)
}

pub fn host_overrun(usage: Usage, allocation: Option<&Allocation>) -> Mistake {
    let what = allocation.map_or("an array from `malloc` or `new`".to_owned(), |it| {
        format!("`{}`, which has {} bytes", it.name, it.bytes)
    });
    let cure =
        "Check the index, and that the allocation's size is the number of elements times sizeof.";
    let mistake = new(
        sim::Kind::OutOfBounds,
        format!("the host {} past the end of {what}", verb(usage)),
        cure,
    );
    allocation.into_iter().fold(mistake, Mistake::and_made)
}

pub fn unset_on_host(
    allocation: &Allocation,
    offset: usize,
    delivery: Option<&Delivery>,
) -> Mistake {
    let message = format!(
        "the host reads {}, which nothing has written",
        allocation.place(offset)
    );
    let cure = "New memory holds no values. Check that the grid covers every element, and that each copy has the right size in bytes.";
    let copied = delivery.and_then(|it| it.origin.site());
    new(sim::Kind::Uninitialized, message, cure)
        .and(copied, "it is copied to the host here")
        .and_made(allocation)
}

pub fn crash(signal: nix::sys::signal::Signal, address: u64) -> Mistake {
    use nix::sys::signal::Signal::*;
    let (what, cure) = match signal {
        SIGABRT => (
            "is aborted",
            "Its last words on standard error say why: a failed `assert`, or an exception that nothing caught.",
        ),
        SIGFPE => ("divides an integer by zero", "Check the divisor."),
        SIGILL | SIGTRAP => (
            "meets an illegal instruction",
            "Check that every function which should return a value does.",
        ),
        _ if address < NULL_PAGE => (
            "uses a null pointer",
            "Allocate its memory first. An empty vector has none.",
        ),
        _ => (
            "uses memory that is not its own",
            "Check the pointer and the index. A pointer from cudaMalloc is for kernels alone, and a local array of millions of elements does not fit on the stack.",
        ),
    };
    new(
        Kind::Crash,
        format!("the host code {what} ({signal})"),
        cure,
    )
}

/// The program has sent something that the client never would.
pub fn garbled(site: Site) -> Finding {
    let message = "the program has disturbed its connection to the simulator".to_owned();
    let cure =
        "Look for a write through a wild pointer, or to a file that the program did not open.";
    Finding::new(Kind::Crash, site, message, cure)
}
