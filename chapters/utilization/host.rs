//! What one worker does in each stage. `team` starts the workers and measures them.

use anyhow::Result;
use warpbook_course::Run;
use warpbook_device::Pinned;

use super::{
    game::COLUMNS,
    network::Network,
    player::{Batch, Player},
};

// ANCHOR: serial
pub fn serial(run: &Run, player: &mut Player) -> Result<()> {
    let network = Network::upload(run, player.layers(), 1)?;
    one_at_a_time(&network, player)
}

fn one_at_a_time(network: &Network, player: &mut Player) -> Result<()> {
    let mut scores = [0.0; COLUMNS];
    // While the CPU thinks, this worker has nothing on the card.
    while let Some(request) = player.think(1) {
        network.stream.write(&network.boards, &request.boards)?;
        network.launch(1, None)?;
        // And while it waits here for the card, it does no thinking.
        network.stream.read(&network.scores, &mut scores)?;
        player.receive(request, &scores);
    }
    Ok(())
}
// ANCHOR_END: serial

// ANCHOR: workers
pub fn workers(run: &Run, player: &mut Player) -> Result<()> {
    let mut network = Network::upload(run, player.layers(), 1)?;
    // A launch that filled the card would make the other workers' launches wait.
    let share = run
        .properties()
        .multiprocessors
        .div_ceil(player.team_size());
    network.most_blocks = share.max(2);
    one_at_a_time(&network, player)
}
// ANCHOR_END: workers

// ANCHOR: batched
pub fn batched(run: &Run, player: &mut Player) -> Result<()> {
    let network = Network::upload(run, player.layers(), player.batch())?;
    while let Some(batch) = player.think(player.batch()) {
        let mut scores = vec![0.0; batch.len() * COLUMNS];
        network.stream.write(&network.boards, &batch.boards)?;
        network.launch(batch.len(), Some(&(batch.len() as i32)))?;
        network.stream.read(&network.scores, &mut scores)?;
        player.receive(batch, &scores);
    }
    Ok(())
}
// ANCHOR_END: batched

/// All that one batch in flight needs: a stream, device arrays, and pinned host arrays.
struct Slot {
    network: Network,
    boards: Pinned<f32>,
    scores: Pinned<f32>,
}

fn two_slots(run: &Run, player: &Player) -> Result<[Slot; 2]> {
    let slot = |network: Network| -> Result<Slot> {
        Ok(Slot {
            boards: network.stream.pinned(network.boards.len())?,
            scores: network.stream.pinned(network.scores.len())?,
            network,
        })
    };
    let network = Network::upload(run, player.layers(), player.batch())?;
    let second = network.in_new_stream()?;
    Ok([slot(network)?, slot(second)?])
}

// ANCHOR: in_turns
/// Sends batches down the two slots in turn, and collects each one only after sending the next.
fn in_turns(
    slots: &[Slot; 2],
    player: &mut Player,
    send: impl Fn(usize, &Batch) -> Result<()>,
) -> Result<()> {
    let (mut turn, mut in_flight) = (0, None);
    loop {
        let next = player.think(player.batch());
        if let Some(batch) = &next {
            slots[turn].boards.write(&batch.boards)?;
            send(turn, batch)?;
        }
        turn = 1 - turn;
        if let Some(batch) = std::mem::replace(&mut in_flight, next) {
            let mut scores = vec![0.0; batch.len() * COLUMNS];
            slots[turn].scores.read(&mut scores)?; // Waits for this slot's stream alone.
            player.receive(batch, &scores);
        } else if in_flight.is_none() {
            return Ok(());
        }
    }
}
// ANCHOR_END: in_turns

// ANCHOR: overlapped
pub fn overlapped(run: &Run, player: &mut Player) -> Result<()> {
    let slots = two_slots(run, player)?;
    in_turns(&slots, player, |turn, batch| {
        // None of these waits: each only puts work into the slot's stream.
        let (slot, network) = (&slots[turn], &slots[turn].network);
        let scores = network.scores.slice(0..batch.len() * COLUMNS)?;
        slot.boards.copy_to(&network.boards)?;
        network.launch(batch.len(), Some(&(batch.len() as i32)))?;
        Ok(slot.scores.copy_from(&scores)?)
    })
}
// ANCHOR_END: overlapped

// ANCHOR: graph
pub fn graph(run: &Run, player: &mut Player) -> Result<()> {
    let (slots, full) = (two_slots(run, player)?, player.batch());
    let pinned_count = |slot: &Slot| slot.network.stream.pinned::<i32>(1);
    let counts = [pinned_count(&slots[0])?, pinned_count(&slots[1])?];

    let record = |turn: usize| {
        let (slot, network, count) = (&slots[turn], &slots[turn].network, &counts[turn]);
        let count_in_memory = network.stream.unset("count_in_memory", 1)?;
        // The graph copies back a full batch, also the rows that a short one leaves unset.
        network.stream.clear(&network.scores)?;
        network.stream.capture(move || {
            count.copy_to(&count_in_memory)?;
            slot.boards.copy_to(&network.boards)?;
            network.launch(full, Some(&count_in_memory))?;
            slot.scores.copy_from(&network.scores)
        })
    };
    let graphs = [record(0)?, record(1)?];
    in_turns(&slots, player, |turn, batch| {
        counts[turn].write(&[batch.len() as i32])?;
        Ok(graphs[turn].launch()?)
    })
}
// ANCHOR_END: graph
