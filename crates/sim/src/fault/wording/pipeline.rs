//! The sentences about bulk copies, `wgmma`, barriers in memory and clusters.

use super::{Words, block, calls, element, located, thread};
use crate::fault::{Actor, BarrierState, BulkMistake, Clash, PipelineFault, Scene, Trouble};
use crate::memory::Element;
use crate::program::Location;
use crate::ptx::Space;
use crate::thread::Party;
use crate::{Finding, Kind};

const PARITY_CURE: &str = "A wait names its phase by parity: 0 for the barrier's first use, 1 for the second, then 0 again. Flip it each time you come back to the same barrier.";
const ARRIVALS_CURE: &str = "Give `mbarrier.init` the number of arrivals that each phase really gets. Every thread that arrives counts as one, and so does one from another block.";

fn plural(count: u32) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// A finding at a party's line, whose message begins with the name of its thread.
fn by(party: Party, (kind, action, cure): Words, scene: &Scene) -> Finding {
    let message = format!("{} {action}", thread(party.thread, scene.shape));
    located(
        (kind, message, cure),
        scene.program.outside_wrapper(party.location),
        scene,
    )
}

/// The same finding, with a second line if there is one.
fn beside(finding: Finding, other: Option<Location>, label: &str, scene: &Scene) -> Finding {
    match other.map(|it| scene.program.outside_wrapper(it)) {
        Some(other) => {
            finding.related_to(scene.site(other), format!("{label}{}", calls(other, scene)))
        }
        None => finding,
    }
}

pub fn fault(fault: PipelineFault, scene: &Scene) -> Finding {
    let (party, words, other, label) = match fault {
        PipelineFault::ByteCount { barrier, witness } => {
            return byte_count(&barrier, witness, scene);
        }
        PipelineFault::Clash(found) => return clash(&found, scene),
        PipelineFault::StaleWait {
            barrier,
            waiter,
            user,
        } => {
            let (name, open, parity) =
                (name(&barrier.place), barrier.phase, (barrier.phase + 1) % 2);
            let meaning = match open.checked_sub(1) {
                Some(last) => format!("that of phase {last}, which it has already seen end"),
                None => "which a new barrier takes for a phase that is over".to_owned(),
            };
            let action = format!(
                "waits for the wrong phase of {name}, and so does not wait at all: phase {open} is open, and it asks for parity {parity}, {meaning}"
            );
            let cure = PARITY_CURE;
            (
                waiter,
                (Kind::Barrier, action, cure),
                user.map(|it| it.location),
                "it then uses the tile here, too soon",
            )
        }
        PipelineFault::Missed {
            barrier,
            waiter,
            unseen,
        } => {
            let (name, open) = (name(&barrier.place), barrier.phase);
            let (action, cure) = match unseen {
                1 => (
                    format!(
                        "waits for the wrong phase of {name}, and so for ever: it has not yet seen phase {} end, but asks for parity {}, that of phase {open}",
                        open - 1,
                        open % 2
                    ),
                    PARITY_CURE,
                ),
                _ => (
                    format!(
                        "waits for ever at {name}, where {unseen} phases have ended that it has not seen, each after {} arrival{}",
                        barrier.needed,
                        plural(barrier.needed)
                    ),
                    ARRIVALS_CURE,
                ),
            };
            (waiter, (Kind::Barrier, action, cure), None, "")
        }
        PipelineFault::Stall {
            barrier,
            waiter,
            other,
        } => {
            let BarrierState {
                phase,
                arrivals,
                needed,
                ..
            } = barrier;
            let action = format!(
                "waits for ever for phase {phase} of {}: that has had {arrivals} of its {needed} arrival{}, and all other threads wait too or have ended",
                name(&barrier.place),
                plural(needed)
            );
            let cure = match arrivals {
                0 => {
                    "Check the wait's parity, which is 0 for the barrier's first phase, 1 for the second, then 0 again. Check too that some thread arrives in this phase: nobody hands back a slot before its first use."
                }
                _ => ARRIVALS_CURE,
            };
            (
                waiter,
                (Kind::Barrier, action, cure),
                other.map(|it| it.location),
                "other threads wait here",
            )
        }
        PipelineFault::SurplusArrival { barrier, arriver }
            if barrier.arrivals == barrier.needed =>
        {
            let (name, phase) = (name(&barrier.place), barrier.phase);
            let action = format!(
                "arrives at {name} too soon: phase {phase} has had all its arrivals, and still waits for bytes"
            );
            let cure = "Check the slot, and the phase that you wait for before you use it again. If several threads announce bytes, count them all in `mbarrier.init`.";
            (arriver, (Kind::Barrier, action, cure), None, "")
        }
        PipelineFault::SurplusArrival { barrier, arriver } => {
            let (name, needed) = (name(&barrier.place), barrier.needed);
            let action = format!(
                "is among more threads than the {needed} that may arrive at {name} in a phase that is waiting for bytes"
            );
            let cure = "Let one thread announce the bytes and start the copies, or count every thread that arrives in `mbarrier.init`.";
            (arriver, (Kind::Barrier, action, cure), None, "")
        }
        PipelineFault::EarlyRead { reader, product } => {
            let action =
                "reads an accumulator before the `wgmma` that writes it has been waited for"
                    .to_owned();
            let cure = "Commit the products with `wgmma.commit_group`, and wait with `wgmma.wait_group` before you use the sums. `wait_group 1` leaves the latest group running.";
            (
                reader,
                (Kind::Race, action, cure),
                Some(Location::at(product)),
                "the product starts here",
            )
        }
        PipelineFault::Departure {
            visitor,
            place,
            host,
            exit,
        } => {
            let action = format!(
                "uses {} in the shared memory of {}, but that block may have left by then",
                name(&place),
                block(host, scene.shape)
            );
            let cure = "A block's shared memory goes when the block ends. End the kernel with a barrier of the whole cluster, such as `cluster.sync()`.";
            (
                visitor,
                (Kind::Race, action, cure),
                Some(exit),
                "the other block leaves here",
            )
        }
    };
    beside(by(party, words, scene), other, label, scene)
}

fn byte_count(barrier: &BarrierState, witness: Party, scene: &Scene) -> Finding {
    let BarrierState {
        place,
        expected,
        delivered,
        ..
    } = barrier;
    let (name, told, brought) = (name(place), expected.bytes, delivered.bytes);
    let cure = "Expect the bytes of all copies that report to the barrier in one phase. A box counts in full even past the edge of its tensor, and so does a multicast from another block.";
    let Some(teller) = expected.by else {
        let action = format!(
            "copies {brought} bytes that report to {name}, which has not been told to expect any"
        );
        return by(
            delivered.by.unwrap_or(witness),
            (Kind::Barrier, action, cure),
            scene,
        );
    };
    let (outcome, label) = match told < brought {
        true => (
            format!(
                "its copies bring at least {brought}, so the wait can end before they have all arrived"
            ),
            "a copy starts here",
        ),
        false => (
            format!("its copies bring {brought}, so the wait never ends"),
            "a thread waits here",
        ),
    };
    let other = delivered.by.filter(|_| told < brought).unwrap_or(witness);
    let action = format!("tells {name} to expect {told} bytes, but {outcome}");
    beside(
        by(teller, (Kind::Barrier, action, cure), scene),
        Some(other.location),
        label,
        scene,
    )
}

fn clash(clash: &Clash, scene: &Scene) -> Finding {
    let (mut this, mut that) = (clash.later, clash.earlier);
    if clash.trouble == Trouble::NeverFilled && !that.1.writes() {
        (this, that) = (that, this);
    }
    let (place, other) = (name(&clash.place), thread(that.0.thread, scene.shape));
    let is_distant = clash.host != this.0.thread.block;
    let place = match is_distant {
        true => format!("{place} in {}", block(clash.host, scene.shape)),
        false => place,
    };
    let does = match this.1 {
        Actor::Read => "reads",
        Actor::Write => "writes",
        Actor::Fill(_) if clash.trouble == Trouble::NeverFilled => "starts a bulk copy into",
        Actor::Fill(_) => "starts a bulk copy that refills",
        Actor::Drain => "starts a bulk copy out of",
        Actor::Product => "starts a `wgmma` that reads",
    };
    let (when, cure, label) = match that.1 {
        _ if clash.trouble == Trouble::Unfenced => (
            format!("after {other} has written it, with no proxy fence between the two"),
            "Bulk copies and `wgmma` reach shared memory by a way of their own, and may miss ordinary stores. Put `fence.proxy.async` after the stores, in each thread that makes them, before the barrier.",
            "it is written here",
        ),
        Actor::Fill(_) if this.1.writes() => (
            format!("while an earlier bulk copy by {other} may still be filling it"),
            "Before you fill a tile again, wait until its last contents have arrived and every reader has finished with them. If you do wait, check the phase and the number of arrivals. If the copies are for different tiles, check that the map's box is no larger than a tile.",
            "the earlier copy starts here",
        ),
        Actor::Fill(_) => (
            format!("before the bulk copy by {other} that fills it has arrived"),
            "Wait for the phase of the barrier that the copy reports to. `__syncthreads()` does not wait for a copy.",
            "the copy starts here",
        ),
        Actor::Product => (
            format!("while a `wgmma` by {other} may still be reading it"),
            "A `wgmma` reads its tiles until `wgmma.wait_group` has waited for it. Hand a tile back only after that, and wait for every warpgroup that uses it before you fill it again.",
            "the product starts here",
        ),
        Actor::Drain => (
            format!("while a bulk copy by {other} may still be reading it"),
            "The thread that started the copy must commit it and wait, with `cp.async.bulk.wait_group.read`. Then pass a barrier before other threads write there.",
            "the copy starts here",
        ),
        Actor::Read => (
            format!("while {other} may still be reading it"),
            "Wait until every thread has finished with the tile before you fill it again: at `__syncthreads()`, or at a barrier where the readers arrive afterwards.",
            "it is read here",
        ),
        Actor::Write => (
            format!("while {other} may still be writing it"),
            "Put `fence.proxy.async` after the stores, and then a barrier that all writers pass. Wait for any `cp.async` first.",
            "it is written here",
        ),
    };
    let cure = match this.1 {
        Actor::Fill(_) if is_distant => {
            "The copy writes into another block, so wait for that block's readers too. Let them arrive at this block's barrier, and count them in `mbarrier.init`."
        }
        _ => cure,
    };
    let finding = by(
        this.0,
        (Kind::Race, format!("{does} {place} {when}"), cure),
        scene,
    );
    beside(finding, Some(that.0.location), label, scene)
}

/// What a thread does, without the thread's name.
pub fn bulk(mistake: BulkMistake) -> Words {
    match mistake {
        BulkMistake::Start { start, multiple } => (
            Kind::Misaligned,
            format!("gives a bulk copy {}, whose address is not a multiple of {multiple}", name(&start)),
            "A bulk copy needs multiples of 16 bytes, a tensor map one of 64, and a box in shared memory one of 128. Declare tiles with `__align__(128)`, or 1024 if they are swizzled.",
        ),
        BulkMistake::Stray { start, bytes, space } => (
            Kind::OutOfBounds,
            format!("starts a bulk copy of {bytes} bytes at {}, but `{}` has {} bytes", name(&start), start.array.name, start.array.bytes),
            match space {
                Space::Shared => "Make room for the whole box, and ask the launch for enough shared memory.",
                _ => "Check the copy's size, or the tensor map: its sizes are in elements, innermost first, and its strides in bytes.",
            },
        ),
        BulkMistake::Size(bytes) => (
            Kind::Misaligned,
            format!("starts a bulk copy of {bytes} bytes, which is not a multiple of 16"),
            "Copy whole pieces of 16 bytes, and the rest with ordinary loads and stores.",
        ),
        BulkMistake::NoMap => (
            Kind::OutOfBounds,
            "gives a bulk copy a tensor map that `cuTensorMapEncodeTiled` has not made".into(),
            "Check what that call returns, and give the copy the address of the map itself.",
        ),
        BulkMistake::PrivateMap => (
            Kind::OutOfBounds,
            "gives a bulk copy a tensor map in local or shared memory, where a card cannot read one".into(),
            "Declare the kernel's parameter as `const __grid_constant__ CUtensorMap`, and pass it on by reference.",
        ),
        BulkMistake::Rank { given, rank } => (
            Kind::OutOfBounds,
            format!("starts a {given}-dimensional copy with a {rank}-dimensional tensor map"),
            "Give the copy one coordinate for each dimension of the map.",
        ),
        BulkMistake::Column { column, multiple } => (
            Kind::Misaligned,
            format!("starts a box at element {column} of its rows, which is not a multiple of {multiple}"),
            "A box must start a multiple of 16 bytes into a row. Check the order of the coordinates: the innermost comes first.",
        ),
        BulkMistake::NegativeStore(coordinate) => (
            Kind::OutOfBounds,
            format!("stores a box at coordinate {coordinate}"),
            "Only a load may start before its tensor. A store may only reach past the end.",
        ),
        BulkMistake::Mask { mask, members } => (
            Kind::OutOfBounds,
            format!("multicasts to the blocks in mask {mask:#b}, but its cluster has {members}"),
            "Set one bit for each rank that the cluster has, and check that the kernel is launched in clusters.",
        ),
        BulkMistake::DistantBarrier => (
            Kind::Barrier,
            "starts a bulk copy whose barrier is in another block than its tile".into(),
            "Use `mapa` on both addresses, with the same rank.",
        ),
    }
}

/// As in `` `full[2]` ``. An array that is cut up by hand has its bytes counted.
pub fn name(place: &Element) -> String {
    let array = &place.array;
    let is_of_barriers =
        place.width == 8 && !array.is_flat() && array.element == 0 && array.bytes <= 256;
    match (2..=8).contains(&array.element) || is_of_barriers {
        true => element(place),
        false if place.width == 8 => {
            format!("the barrier at byte {} of `{}`", place.offset, array.name)
        }
        false => format!("byte {} of `{}`", place.offset, array.name),
    }
}
