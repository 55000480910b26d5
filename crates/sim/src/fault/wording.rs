//! Every sentence that the simulator says about a kernel.

mod pipeline;

use super::{
    Fault, Hazard, Limit, Mistake, Purpose, Race, Refusal, Region, Rejection, Scene, UnsetUse, Verb,
};
use crate::memory::Element;
use crate::program::Location;
use crate::race::Mode;
use crate::thread::{BlockIndex, Party, Thread, coordinates};
use crate::unset::{Cause, Origin};
use crate::{Finding, Kind, Shape, Site};
use std::fmt;

/// A finding's kind, what happened, and the usual cure.
type Words = (Kind, String, &'static str);

fn finding((kind, message, cure): Words) -> Finding {
    Finding::new(kind, message, cure)
}

pub fn rejection(rejection: Rejection) -> Finding {
    finding(match rejection {
        Rejection::Syntax(problem) => (
            Kind::Compile,
            problem,
            "Check the text of any `asm` statements.",
        ),
        Rejection::ConstantMemory { bytes, limit } => (
            Kind::Compile,
            format!("the `__constant__` variables take {bytes} bytes, and a card has {limit}"),
            "Make the table smaller, or keep it in global memory as a `__device__` array.",
        ),
        Rejection::TooLarge(limit) => (
            Kind::Unsupported,
            format!("the program is past the simulator's limit of {limit}"),
            "Unroll less, and keep large arrays in buffers.",
        ),
    })
}

/// Why the kernel `name`, which begins at `site`, is not launched.
pub fn refusal(refusal: Refusal, name: &str, site: Option<Site>) -> Finding {
    let words = match refusal {
        Refusal::NoKernel => (
            Kind::Signature,
            format!("there is no kernel called `{name}`"),
            "Keep the kernel's name, and the `extern \"C\" __global__` before it.",
        ),
        Refusal::Arguments { taken, given } => (
            Kind::Signature,
            format!("`{name}` takes parameters of {taken:?} bytes, and is given {given:?}"),
            "Keep the parameters as the stub declares them.",
        ),
        Refusal::Shape(Shape { grid, block, .. }) => (
            Kind::Signature,
            format!("no GPU can launch a grid of {grid:?} blocks of {block:?} threads"),
            "Keep each side at least 1, and within the device's limits.",
        ),
        Refusal::Threads { most, given } => (
            Kind::Signature,
            format!("`{name}` allows {most} threads in a block, and is launched with {given}"),
            "A block has at most 1024 threads, and no more than `__launch_bounds__` says.",
        ),
        Refusal::StaticShared { bytes, limit } => (
            Kind::Compile,
            format!("`{name}` declares {bytes} bytes of shared arrays, and the limit is {limit}"),
            "Make the arrays smaller; only dynamic shared memory can go beyond.",
        ),
        Refusal::Shared { bytes, limit } => (
            Kind::Signature,
            format!(
                "a block of `{name}` needs {bytes} bytes of shared memory, and the limit is {limit}"
            ),
            "Use less shared memory in a block.",
        ),
        Refusal::OtherCluster { declared, asked } => (
            Kind::Signature,
            format!(
                "`{name}` declares clusters of {declared:?} blocks, and is launched with {asked:?}"
            ),
            "Give the sides of a cluster in `__cluster_dims__` or in the launch, not in both.",
        ),
        Refusal::NoCluster => (
            Kind::Signature,
            format!("`{name}` runs only in clusters, and its launch asks for none"),
            "Give the sides of a cluster in `__cluster_dims__`, or in an attribute of the launch.",
        ),
        Refusal::ClusterSize { sides, most } => (
            Kind::Signature,
            format!("`{name}` asks for clusters of {sides:?} blocks, and may have {most} in one"),
            "Keep each side at least 1, and a cluster to 8 blocks or what `__launch_bounds__` says. Only cards from Hopper on have clusters.",
        ),
        Refusal::UnevenClusters { grid, sides } => (
            Kind::Signature,
            format!("a grid of {grid:?} blocks cannot be cut into clusters of {sides:?}"),
            "Round each side of the grid up to a multiple of the cluster's.",
        ),
    };
    finding(words).at(site)
}

pub fn fault(fault: Fault, scene: &Scene) -> Finding {
    let who = |party: Party| thread(party.thread, scene.shape);
    let at = |party: Party, words: Words| located(words, party.location, scene);
    match fault {
        Fault::Thread(mut party, what) => {
            if what.is_in_assembly() {
                party.location = scene.program.outside_wrapper(party.location);
            }
            let (kind, action, cure) = mistake(what, party.thread);
            at(party, (kind, format!("{} {action}", who(party)), cure))
        }
        Fault::SkippedBarrier { waiter, skipper } => {
            let (one, other) = (who(waiter), who(skipper));
            let message = format!(
                "{one} waits at this barrier, but {other} passes it by and waits at another"
            );
            let cure = "Move the barrier out of the condition, so that all threads of the block reach the same one.";
            at(waiter, (Kind::Barrier, message, cure))
                .related_to(scene.site(skipper.location), "the other thread waits here")
        }
        Fault::StuckBarrier { waiter, others } => {
            let one = who(waiter);
            let message = format!(
                "{one} waits at a barrier that can never be complete, because all other threads wait too"
            );
            let cure = "Make the threads agree on the barrier's number and on how many take part.";
            at(waiter, (Kind::Barrier, message, cure))
                .related_to(others.and_then(|it| scene.site(it)), "others wait here")
        }
        Fault::AbsentLane {
            waiter,
            mask,
            lane,
            elsewhere,
        } => {
            let (one, mask) = (who(waiter), mask.mask());
            let reason = elsewhere.map_or("gives a different mask", |_| "never gets here");
            let message =
                format!("{one} waits for the lanes in mask {mask:#010x}, but lane {lane} {reason}");
            let cure = "Name only the lanes that make the call: take the mask with `__ballot_sync` before the condition.";
            at(waiter, (Kind::WarpMask, message, cure)).related_to(
                elsewhere.and_then(|it| scene.site(it)),
                format!("lane {lane} waits here"),
            )
        }
        Fault::Pipeline(found) => pipeline::fault(found, scene),
        Fault::Race(found) => race(&found, scene),
        Fault::Unset(used) => unset(used),
        Fault::Limit(location, reached) => {
            let cure = "This is a limit of the simulator, not a mistake in the kernel.";
            let message = format!("the simulator {}", limit(reached));
            located((Kind::Unsupported, message, cure), location, scene)
        }
    }
}

/// A finding at a location. One inside a helper also points at the outermost call, unless it comes
/// to have a more telling second line.
fn located((kind, message, cure): Words, location: Location, scene: &Scene) -> Finding {
    let outermost = scene.program.calls(location).pop();
    finding((kind, message + &calls(location, scene), cure))
        .at(scene.site(location))
        .related_to(outermost, "called from here")
}

/// As in ` (called from line 85, from line 105)`, or nothing for a line of the kernel itself.
fn calls(location: Location, scene: &Scene) -> String {
    let file = scene.site(location).map(|site| site.file);
    let name = |call: Site| match Some(&call.file) == file.as_ref() {
        true => format!("from line {}", call.line),
        false => format!(
            "from line {} of {}",
            call.line,
            call.file.rsplit('/').next().unwrap_or_default()
        ),
    };
    match Vec::from_iter(scene.program.calls(location).into_iter().map(name)).join(", ") {
        calls if calls.is_empty() => calls,
        calls => format!(" (called {calls})"),
    }
}

/// What a thread does, without the thread's name.
fn mistake(mistake: Mistake, by: Thread) -> Words {
    match mistake {
        Mistake::Wild { verb, address } => (
            Kind::OutOfBounds,
            format!("{} address {address:#x}, which is in no array", does(verb)),
            "Check the pointer: it may be null, freed, far outside its array, or left over from a call that has returned.",
        ),
        Mistake::Stray {
            verb,
            element,
            is_aligned,
            region,
        } => stray(does(verb), &element, is_aligned, region),
        Mistake::LeavesRow { row, row_bytes, index, length } => (
            Kind::OutOfBounds,
            leaves_row(&row, row_bytes, index, length),
            "Keep each index within its own dimension: check their order, and the sizes in the declaration.",
        ),
        Mistake::TileStart(start) => (
            Kind::Misaligned,
            format!("starts a `wmma` tile at {}, whose address is not a multiple of 32", element(&start)),
            "Declare the array with `__align__(32)`, and begin each tile a multiple of 32 bytes into it.",
        ),
        Mistake::TileStride { stride, multiple } => (
            Kind::Misaligned,
            format!("gives a `wmma` tile a stride of {stride} elements, which is not a multiple of {multiple}"),
            "Pad each row to a multiple of 16 bytes, or copy the tile to a shared array that has such rows.",
        ),
        Mistake::WriteToConstant => (
            Kind::OutOfBounds,
            "writes to constant memory".into(),
            "Only the host can write there.",
        ),
        Mistake::PrivateAtomic => (
            Kind::OutOfBounds,
            "aims an atomic at local or constant memory".into(),
            "Atomics work only on global and shared memory.",
        ),
        Mistake::OverlongCopy { asked, bytes } => (
            Kind::OutOfBounds,
            format!("asks for {asked} bytes in a copy of {bytes}"),
            "Clamp the source's size to that of the copy.",
        ),
        Mistake::Bulk(mistake) => pipeline::bulk(mistake),
        Mistake::WildDescriptor(place) => (
            Kind::OutOfBounds,
            format!("gives a `wgmma` a descriptor that starts at byte {place} of shared memory, which is in no array"),
            "Put bits 4 to 17 of the tile's shared address, from `__cvta_generic_to_shared`, in the descriptor's lowest 14 bits.",
        ),
        Mistake::StrayDescriptor(piece) => (
            Kind::OutOfBounds,
            format!("starts a `wgmma` that reads {}, but `{}` has {} bytes", pipeline::name(&piece), piece.array.name, piece.array.bytes),
            "Check the descriptor: its start and its two offsets are all in units of 16 bytes, and each has 14 bits.",
        ),
        Mistake::UnevenDescriptor => (
            Kind::WarpMask,
            "gives a `wgmma` another descriptor than other lanes of its warp do".into(),
            "A descriptor names the whole tile, so give the same one in all 128 threads.",
        ),
        Mistake::PartialWarpgroup => (
            Kind::WarpMask,
            "takes part in a `wgmma`, but not all four warps of its warpgroup do".into(),
            "A warpgroup is 128 threads that start at a multiple of 128. All of them must execute each `wgmma` instruction.",
        ),
        Mistake::NoSuchRank { rank, members } => (
            Kind::OutOfBounds,
            format!("uses the shared memory of the block with rank {rank}, but its cluster has only {members}"),
            "Keep the rank below the cluster's size, and check that the kernel is launched in clusters.",
        ),
        Mistake::BarrierNotSetUp { place, is_own: true } => (
            Kind::Barrier,
            format!("gives a bulk copy {} before that has been set up", pipeline::name(&place)),
            "Let one thread run `mbarrier.init` first, and pass `__syncthreads()` before any other uses the barrier.",
        ),
        Mistake::BarrierNotSetUp { place, .. } => (
            Kind::Barrier,
            format!("uses {} in another block, before that block has set it up", pipeline::name(&place)),
            "After `mbarrier.init`, pass a barrier of the whole cluster. `__syncthreads()` waits only for one block.",
        ),
        Mistake::DistantWait => (
            Kind::Barrier,
            "waits at a barrier in another block's shared memory".into(),
            "A thread can arrive at such a barrier, but can wait only at those of its own block.",
        ),
        Mistake::BadFree => (
            Kind::OutOfBounds,
            "frees memory that is not allocated".into(),
            "Free each pointer that `malloc` gave, once.",
        ),
        Mistake::BadCall => (
            Kind::OutOfBounds,
            "calls through a pointer to no function".into(),
            "Set the pointer first.",
        ),
        Mistake::BadJump => (
            Kind::OutOfBounds,
            "jumps past a table of branches".into(),
            "Give the `switch` a default case.",
        ),
        Mistake::DeepRecursion(depth) => (
            Kind::Timeout,
            format!("is {depth} calls deep, which would overflow a GPU's stack"),
            "Check that the recursion reaches its base case.",
        ),
        Mistake::Assertion(text) => (
            Kind::Assert,
            format!("fails the assertion `{text}`"),
            "Find out why the condition is false for this thread.",
        ),
        Mistake::Trap { lacks_workspace: true } => (
            Kind::Assert,
            "executes a trap, as `grid.sync()` does in a launch that is not cooperative".into(),
            "Split the work into two launches, or start the kernel with `cudaLaunchCooperativeKernel`.",
        ),
        Mistake::Trap { .. } => (
            Kind::Assert,
            "executes a trap".into(),
            "Find out why the check before it fails.",
        ),
        Mistake::BadBarrier { number, threads } => (
            Kind::Barrier,
            format!("asks for {threads} threads at barrier number {number}"),
            "A block has barriers 0 to 15, and each counts whole warps of that block.",
        ),
        Mistake::OutsideMask(mask) => (
            Kind::WarpMask,
            format!(
                "is lane {} and takes part in a warp operation whose mask {:#010x} leaves it out",
                by.index.lane(),
                mask.mask()
            ),
            "The mask must name exactly the lanes that make the call.",
        ),
        Mistake::AssumedMembers => (
            Kind::WarpMask,
            "counts on `__activemask()` to name the lanes that a branch has parted, but they need not have come together again".into(),
            "Take the mask with `__ballot_sync` before the lanes part. Or let the lowest lane in the mask act for it, in place of a fixed one.",
        ),
        Mistake::Crowded { resident, blocks } => (
            Kind::Timeout,
            format!("waits for other blocks, but this card holds only {resident} of the {blocks} at a time, and none has ended to make room"),
            "No barrier can span more blocks than a card holds: split the work into two launches.",
        ),
        Mistake::PartialMatrix => (
            Kind::WarpMask,
            "takes part in a matrix operation after other lanes of its warp have exited".into(),
            "All 32 lanes must execute it: guard the loads and stores instead.",
        ),
        Mistake::Endless(budget) => (
            Kind::Timeout,
            format!("is still running when the launch has used up its {budget} instructions"),
            "Check that the loop can end: its counter must change, and an unsigned one is never below zero.",
        ),
    }
}

fn does(verb: Verb) -> &'static str {
    match verb {
        Verb::Read => "reads",
        Verb::Write => "writes",
        Verb::Update => "updates",
    }
}

fn stray(does: &str, place: &Element, is_aligned: bool, region: Region) -> Words {
    let (array, offset, bytes) = (&place.array, place.offset, place.width);
    // A misaligned access says nothing about the size of an element.
    let width = if is_aligned { bytes } else { bytes.min(4) };
    let name = element(&Element {
        width,
        ..place.clone()
    });
    let starts_inside = (0..array.bytes.into()).contains(&offset);
    if starts_inside && !is_aligned {
        let start = match offset % i64::from(array.element.max(1)) {
            0 => name,
            byte => format!("byte {byte} of {name}"),
        };
        return (
            Kind::Misaligned,
            format!("{does} {bytes} bytes at {start}, whose address is not a multiple of {bytes}"),
            "Use a wide access only where the address is a multiple of its size, and single elements elsewhere.",
        );
    }
    let what = if starts_inside {
        format!("{bytes} bytes from {name} on")
    } else {
        name
    };
    let size = match (region, array.bytes) {
        (Region::DynamicShared, 0) => "this launch gives no dynamic shared memory".to_owned(),
        _ => extent(place),
    };
    let cure = match region {
        _ if offset < 0 => {
            "Keep the index from going below zero: in C, `%` keeps the sign of a negative value, and an `int` can overflow."
        }
        Region::Global => {
            "Check the index against the array's length: the last block usually has threads to spare."
        }
        Region::DynamicShared => {
            "An `extern __shared__` array has only the bytes that the launch asks for: stay within them, or declare a fixed size."
        }
        Region::Declared => {
            "Make the array large enough for every index, or check the index against its length."
        }
    };
    (
        Kind::OutOfBounds,
        format!("{does} {what}, but {size}"),
        cure,
    )
}

fn leaves_row(row: &Element, row_bytes: u32, index: i64, length: u32) -> String {
    let name = &row.array.name;
    match row.array.depth_of(row_bytes) {
        Some(depth) => {
            let outer = row.subscripts().into_iter().take(depth);
            let outer = String::from_iter(outer.map(|index| format!("[{index}]")));
            format!("uses `{name}{outer}[{index}]`, but `{name}{outer}` has {length} elements")
        }
        None if name.is_empty() => format!("uses element {index} of a row that has {length}"),
        None => format!("uses element {index} of a row of `{name}`, but that row has {length}"),
    }
}

fn race(race: &Race, scene: &Scene) -> Finding {
    let verb = |mode| match mode {
        Mode::Read | Mode::Poll | Mode::AtomicRead => "reads",
        Mode::Write | Mode::VolatileWrite => "writes",
        Mode::Atomic | Mode::BlockAtomic => "atomically updates",
        Mode::Copy => "copies to",
    };
    let ((later, mode), (earlier, other_mode)) = (race.later, race.earlier);
    let [this, other] = [later, earlier].map(|party| thread(party.thread, scene.shape));
    let [site, other_site] = [later, earlier].map(|party| scene.site(party.location));
    let (does, did, element) = (verb(mode), verb(other_mode), element(&race.element));
    let message = match (race.hazard, other_mode) {
        (Hazard::Unfenced, _) => format!(
            "{this} {does} {element} after {other} {did} it, but has passed no fence since it took the lock or saw the flag"
        ),
        (Hazard::ReadOnlyCache, _) => format!(
            "{this} {does} {element} through the read-only cache, and {other} {did} it in the same launch"
        ),
        (_, Mode::Copy) => format!(
            "{this} {does} {element} while an asynchronous copy by {other} may still be filling it"
        ),
        _ => format!("{this} {does} {element} and {other} {did} it, with nothing to order the two"),
    };
    let cure = if race.hazard == Hazard::Unfenced {
        "Put `__threadfence()` after the wait too: without it, the read may get an old value from the cache."
    } else if race.hazard == Hazard::ReadOnlyCache {
        "Use `__ldg`, and `const` with `__restrict__`, only for arrays that the kernel never writes."
    } else if other_site == site && (mode, other_mode) == (Mode::Copy, Mode::Copy) {
        "Check the target's index: two copies go to one place. If they should, wait for the first one's group and pass a barrier."
    } else if other_mode == Mode::Copy {
        "Commit the copy and wait for its group, then pass a barrier if another thread made it."
    } else if mode.is_atomic_update() && other_mode.is_atomic_update() {
        "An atomic with block scope is atomic only among the threads of one block: use the plain one."
    } else if other_site == site && other_mode == Mode::Read {
        "If several threads update one place, use an atomic such as `atomicAdd`; else put a barrier between the read and the write."
    } else if earlier.thread.block != later.thread.block {
        "No barrier orders different blocks: use atomics, give each block its own place, or split the work into two launches."
    } else if other_site == site && other_mode == mode {
        "Give each thread its own place, or let only one of them write."
    } else if earlier.thread.index.warp() == later.thread.index.warp() {
        "Put `__syncthreads()` between the two, or `__syncwarp()` if only one warp is involved: its lanes need not run in lockstep."
    } else {
        "Put `__syncthreads()` between the two accesses."
    };
    let label = format!("{other} {did} it here{}", calls(earlier.location, scene));
    located((Kind::Race, message, cure), later.location, scene).related_to(other_site, label)
}

/// The finding points at where the value arose, since that is the line to mend.
pub fn unset(
    UnsetUse {
        origin,
        purpose,
        site,
    }: UnsetUse,
) -> Finding {
    let (kind, event, cure) = unset_origin(&origin);
    let (location, scene) = (origin.location, origin.scene);
    let used = match purpose {
        Purpose::Branch => "decides a branch",
        Purpose::Address => "goes into an address",
        Purpose::Barrier => "goes to a barrier",
        Purpose::Mask => "is taken for a warp's mask",
        Purpose::Function => "chooses a function",
        Purpose::CopySize => "sizes a copy",
        Purpose::AllocationSize => "sizes an allocation",
        Purpose::Free => "is freed",
        Purpose::Output(place) => &format!("reaches {}", element(&place)),
    };
    let calls = calls(location, &scene);
    finding((kind, format!("{event}{calls}, and the value {used}"), cure))
        .at(scene.program.site(location.line).or(site.clone()))
        .related_to(site, format!("the value {used} here"))
}

/// How a finding on that unset value begins, whatever it is then used for.
pub fn unset_origin(origin: &Origin) -> Words {
    match &origin.cause {
        Cause::Variable(name) => (
            Kind::Uninitialized,
            name.as_ref()
                .map_or("a variable".to_owned(), |name| format!("`{name}`"))
                + " is read before it is set",
            "Give the variable a value where you declare it: nothing starts at zero.",
        ),
        Cause::Memory {
            element: place,
            reader,
        } => (
            Kind::Uninitialized,
            format!(
                "{} reads {} before anyone has written it",
                thread(*reader, origin.scene.shape),
                element(place)
            ),
            "Write every element before it is read: shared arrays, local arrays and outputs do not start at zero.",
        ),
        Cause::Shuffle { lane, reader } => (
            Kind::WarpMask,
            format!(
                "{} shuffles from lane {lane}, which takes no part",
                thread(*reader, origin.scene.shape)
            ),
            "Keep every lane that is read from in the shuffle and in its mask, with a neutral value if it has no work.",
        ),
    }
}

fn limit(limit: Limit) -> String {
    match limit {
        Limit::Lacks(what) => format!("lacks {what}"),
        Limit::FrameMemory(bytes) => format!(
            "holds at most {} MiB of registers and local arrays",
            bytes >> 20
        ),
        Limit::Frames(count) => format!("holds at most {count} unfinished calls for a warp"),
        Limit::RaceMemory(bytes) => format!(
            "has {} GiB for finding races, too little for this launch",
            bytes >> 30
        ),
        Limit::ClusterArrays(count) => {
            format!("lets the blocks of a cluster reach at most {count} arrays in each other")
        }
        Limit::Schedule => "cannot schedule this block".to_owned(),
    }
}

/// As in `4 x 2 blocks of 16 x 16 threads`.
impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let count = |sides: [u32; 3], noun: &str| {
            let axes = sides.iter().rposition(|&side| side != 1).unwrap_or(0) + 1;
            let numbers = Vec::from_iter(sides[..axes].iter().map(u32::to_string)).join(" x ");
            format!("{numbers} {noun}{}", if sides == [1; 3] { "" } else { "s" })
        };
        write!(
            formatter,
            "{} of {}",
            count(self.grid, "block"),
            count(self.block, "thread")
        )?;
        match self.shared_bytes {
            0 => Ok(()),
            bytes => write!(formatter, ", with {bytes} bytes of dynamic shared memory"),
        }
    }
}

/// As in `thread (3, 1) of block (0, 2)`, with as many coordinates as the launch uses.
fn thread(thread: Thread, shape: Shape) -> String {
    let number = position(thread.index.0 as u64, shape.block, shape);
    format!("thread {number} of {}", block(thread.block, shape))
}

fn block(block: BlockIndex, shape: Shape) -> String {
    format!("block {}", position(block.0, shape.grid, shape))
}

/// The coordinates of item number `index` in a box with these sides.
fn position(index: u64, sides: [u32; 3], Shape { grid, block, .. }: Shape) -> String {
    let last_axis = (1..3).rfind(|&axis| grid[axis] > 1 || block[axis] > 1);
    match (last_axis, coordinates(index, sides)) {
        (None, [x, ..]) => x.to_string(),
        (Some(1), [x, y, _]) => format!("({x}, {y})"),
        (_, [x, y, z]) => format!("({x}, {y}, {z})"),
    }
}

/// As in `` `tile[3][16]` ``.
fn element(element: &Element) -> String {
    let (name, subscripts) = (&element.array.name, element.subscripts());
    if name.is_empty() {
        format!("element {} of a local array", subscripts[0])
    } else if element.is_whole_variable() {
        format!("`{name}`")
    } else {
        let subscripts = String::from_iter(subscripts.iter().map(|index| format!("[{index}]")));
        format!("`{name}{subscripts}`")
    }
}

/// As in `` `tile` has 16 x 16 elements ``.
fn extent(Element { array, width, .. }: &Element) -> String {
    let name = match array.name.as_str() {
        "" => "it".to_owned(),
        name => format!("`{name}`"),
    };
    let count = match &array.dimensions {
        Some(lengths) if lengths.len() > 1 && lengths[0] > 0 => {
            Vec::from_iter(lengths.iter().map(u32::to_string)).join(" x ")
        }
        _ => (array.bytes / array.element_bytes(*width)).to_string(),
    };
    format!(
        "{name} has {count} element{}",
        if count == "1" { "" } else { "s" }
    )
}
