//! Graphs: captured from streams or built by hand, instantiated, updated and launched.

use std::collections::HashMap;

use super::{Table, accept, copies, launches::Wish};
use crate::serve::{
    Runtime,
    call::{Call, Outcome, refusal, require},
    capture::RELAXED,
    code::Code,
    graph::{Graph, Node},
    order::StreamId,
    work::{Region, Task, Work},
};

/// Reads a node's work from the rest of a call's arguments.
type Reader = fn(&mut Runtime, &mut Call) -> Outcome<Work>;

pub const CALLS: Table = &[
    ("cudaStreamBeginCapture", begin_capture),
    ("cudaStreamEndCapture", end_capture),
    ("cudaStreamIsCapturing", is_capturing),
    ("cudaThreadExchangeStreamCaptureMode", exchange_mode),
    ("cudaGraphCreate", create),
    ("cudaGraphClone", clone),
    ("cudaGraphDestroy", |runtime, call| {
        find(&mut runtime.graphs.drafts, call.take(), HashMap::remove).map(drop)
    }),
    ("cudaGraphAddEmptyNode", |runtime, call| {
        add(runtime, call, |_, _| Ok(Work::Nothing))
    }),
    ("cudaGraphAddKernelNode", |runtime, call| {
        add(runtime, call, kernel)
    }),
    ("cudaGraphAddMemcpyNode", |runtime, call| {
        add(runtime, call, copies::copy_3d)
    }),
    ("cudaGraphAddMemcpyNode1D", |runtime, call| {
        add(runtime, call, copies::copy_1d)
    }),
    ("cudaGraphAddMemcpyNodeToSymbol", |runtime, call| {
        add(runtime, call, copies::copy_to_symbol)
    }),
    ("cudaGraphAddMemcpyNodeFromSymbol", |runtime, call| {
        add(runtime, call, copies::copy_from_symbol)
    }),
    ("cudaGraphAddMemsetNode", |runtime, call| {
        add(runtime, call, fill)
    }),
    ("cudaGraphAddHostNode", |runtime, call| {
        add(runtime, call, callback)
    }),
    ("cudaGraphAddChildGraphNode", |runtime, call| {
        add(runtime, call, child)
    }),
    ("cudaGraphAddEventRecordNode", |runtime, call| {
        add(runtime, call, |runtime, call| {
            event(runtime, call).map(Work::Record)
        })
    }),
    ("cudaGraphAddEventWaitNode", |runtime, call| {
        add(runtime, call, |runtime, call| {
            event(runtime, call).map(Work::Wait)
        })
    }),
    ("cudaGraphAddDependencies", add_dependencies),
    ("cudaGraphGetNodes", |runtime, call| {
        list_nodes(runtime, call, |_| true)
    }),
    ("cudaGraphGetRootNodes", |runtime, call| {
        list_nodes(runtime, call, |node| node.after.is_empty())
    }),
    ("cudaGraphNodeGetType", node_type),
    ("cudaGraphKernelNodeSetParams", change_kernel),
    ("cudaGraphMemcpyNodeSetParams", |runtime, call| {
        change(runtime, call, copies::copy_3d)
    }),
    ("cudaGraphMemcpyNodeSetParams1D", |runtime, call| {
        change(runtime, call, copies::copy_1d)
    }),
    ("cudaGraphMemsetNodeSetParams", |runtime, call| {
        change(runtime, call, fill)
    }),
    ("cudaGraphHostNodeSetParams", |runtime, call| {
        change(runtime, call, callback)
    }),
    ("cudaGraphInstantiate", instantiate),
    ("cudaGraphInstantiateWithFlags", instantiate),
    ("cudaGraphExecKernelNodeSetParams", change_ready_kernel),
    ("cudaGraphExecMemcpyNodeSetParams", |runtime, call| {
        change_ready(runtime, call, copies::copy_3d)
    }),
    ("cudaGraphExecMemcpyNodeSetParams1D", |runtime, call| {
        change_ready(runtime, call, copies::copy_1d)
    }),
    ("cudaGraphExecMemsetNodeSetParams", |runtime, call| {
        change_ready(runtime, call, fill)
    }),
    ("cudaGraphExecHostNodeSetParams", |runtime, call| {
        change_ready(runtime, call, callback)
    }),
    ("cudaGraphExecUpdate", update),
    ("cudaGraphUpload", accept),
    ("cudaGraphLaunch", launch),
    ("cudaGraphExecDestroy", |runtime, call| {
        find(&mut runtime.graphs.ready, call.take(), HashMap::remove).map(drop)
    }),
];

type Shelf = HashMap<u64, Graph>;

fn find<'a, T>(
    shelf: &'a mut Shelf,
    [handle]: [u64; 1],
    fetch: impl FnOnce(&'a mut Shelf, &u64) -> Option<T>,
) -> Outcome<T> {
    fetch(shelf, &handle).ok_or_else(|| {
        refusal(
            Code::InvalidValue,
            "the graph was never made, or has been destroyed",
        )
    })
}

fn get(shelf: &mut Shelf, handle: u64) -> Outcome<&mut Graph> {
    find(shelf, [handle], HashMap::get_mut)
}

fn no_such_node() -> crate::serve::call::Stop {
    refusal(Code::InvalidValue, "the graph has no such node")
}

fn give_draft(runtime: &mut Runtime, call: &mut Call, result: u64, graph: Graph) -> Outcome {
    let handle = runtime.new_handle();
    runtime.graphs.drafts.insert(handle, graph);
    call.give_word(result, handle)
}

fn begin_capture(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle, mode] = call.take();
    let stream = runtime.find_stream(call, handle)?;
    require(mode <= RELAXED, Code::InvalidValue, "there is no such mode")?;
    require(
        !matches!(stream, StreamId::Legacy { .. }),
        Code::StreamCaptureUnsupported,
        "the default stream cannot be captured; create a stream",
    )?;
    require(
        runtime.captures.of(stream).is_none(),
        Code::IllegalState,
        "the stream is being captured already",
    )?;
    runtime.captures.begin(call, stream, mode);
    Ok(())
}

fn end_capture(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle, result] = call.take();
    let stream = runtime.find_stream(call, handle)?;
    call.give_word(result, 0)?;
    let ended = runtime.captures.end(call, stream);
    let graph =
        ended.ok_or_else(|| refusal(Code::IllegalState, "the stream is not being captured"))??;
    give_draft(runtime, call, result, graph)
}

fn is_capturing(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle, result] = call.take();
    let stream = runtime.find_stream(call, handle)?;
    // The values of `cudaStreamCaptureStatus` are none, active and invalidated.
    call.give_int(
        result,
        runtime
            .captures
            .of(stream)
            .map_or(0, |it| 1 + u32::from(it.is_spoilt)),
    )
}

fn exchange_mode(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [pointer] = call.take();
    let mode: u32 = bytemuck::pod_read_unaligned(&runtime.client.read_at(pointer, 4)?);
    call.give_int(
        pointer,
        runtime
            .captures
            .thread_modes
            .insert(call.thread, mode.into())
            .unwrap_or(0),
    )
}

fn create(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, flags] = call.take();
    require(flags == 0, Code::InvalidValue, "the flags must be 0")?;
    give_draft(runtime, call, result, Graph::default())
}

fn clone(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, original] = call.take();
    let Graph(nodes) = get(&mut runtime.graphs.drafts, original)?.clone();
    let renamed: HashMap<u64, u64> = nodes
        .keys()
        .map(|&old| (old, runtime.new_handle()))
        .collect();
    let nodes = nodes.into_iter().map(|(old, node)| {
        (
            renamed[&old],
            Node {
                after: node.after.iter().map(|it| renamed[it]).collect(),
                ..node
            },
        )
    });
    give_draft(runtime, call, result, Graph(nodes.collect()))
}

fn kernel(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let wish = Wish::read(call);
    runtime.checked_launch(call, wish)
}

fn fill(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [address, pitch, value, size, width, height] = call.take();
    require(
        matches!(size, 1 | 2 | 4),
        Code::InvalidValue,
        "an element has 1, 2 or 4 bytes",
    )?;
    let to = Region {
        address,
        pitches: [pitch, 0],
        extent: [width.saturating_mul(size), height, 1],
    };
    runtime.checked_fill(call, to, value.to_le_bytes()[..size as usize].to_vec())
}

fn callback(_: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [function, data] = call.take();
    require(function != 0, Code::InvalidValue, "the function is null")?;
    Ok(Work::Callback(function, [data, 0, 0]))
}

fn child(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [graph] = call.take();
    get(&mut runtime.graphs.drafts, graph)?.to_work()
}

fn event(runtime: &mut Runtime, call: &mut Call) -> Outcome<u64> {
    let [handle] = call.take();
    runtime.event(handle).map(|_| handle)
}

fn task(runtime: &mut Runtime, call: &mut Call, read: Reader) -> Outcome<Task> {
    Ok(Task {
        work: read(runtime, call)?,
        origin: call.origin.clone(),
    })
}

fn add(runtime: &mut Runtime, call: &mut Call, read: Reader) -> Outcome {
    let [result, graph, after, count] = call.take();
    require(
        after != 0 || count == 0,
        Code::InvalidValue,
        "the array of dependencies is null",
    )?;
    let (after, task) = (
        runtime.client.read_words(after, count)?,
        task(runtime, call, read)?,
    );
    let handle = runtime.new_handle();
    let Graph(nodes) = get(&mut runtime.graphs.drafts, graph)?;
    after
        .iter()
        .all(|it| nodes.contains_key(it))
        .then_some(())
        .ok_or_else(no_such_node)?;
    nodes.insert(handle, Node { task, after });
    call.give_word(result, handle)
}

fn add_dependencies(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [graph, from, to] = call.take();
    // CUDA 13 has added data for each edge.
    if call.arguments_left() == 2 {
        let [_data] = call.take();
    }
    let [count] = call.take();
    let (from, to) = (
        runtime.client.read_words(from, count)?,
        runtime.client.read_words(to, count)?,
    );
    let Graph(nodes) = get(&mut runtime.graphs.drafts, graph)?;
    for (from, to) in from.into_iter().zip(to) {
        let has_first = nodes.contains_key(&from);
        let node = nodes
            .get_mut(&to)
            .filter(|_| has_first)
            .ok_or_else(no_such_node)?;
        require(
            !node.after.contains(&from),
            Code::InvalidValue,
            "the graph has this dependency already",
        )?;
        node.after.push(from);
    }
    Ok(())
}

fn list_nodes(runtime: &mut Runtime, call: &mut Call, is_wanted: fn(&Node) -> bool) -> Outcome {
    let [graph, list, count] = call.take();
    let nodes = get(&mut runtime.graphs.drafts, graph)?.0.iter();
    let mut handles = Vec::from_iter(
        nodes
            .filter(|(_, node)| is_wanted(node))
            .map(|(&handle, _)| handle),
    );
    if list != 0 {
        handles.truncate(runtime.client.read_words(count, 1)?[0] as usize);
        runtime
            .client
            .write_at(list, bytemuck::cast_slice(&handles))?;
    }
    call.give_word(count, handles.len() as u64)
}

fn node<'a>(runtime: &'a mut Runtime, handle: u64) -> Outcome<&'a mut Node> {
    runtime
        .graphs
        .drafts
        .values_mut()
        .find_map(|it| it.0.get_mut(&handle))
        .ok_or_else(no_such_node)
}

fn node_type(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle, result] = call.take();
    let number: u32 = match node(runtime, handle)?.task.work {
        Work::Launch(_) => 0,
        Work::Copy(_) => 1,
        Work::Fill(_) => 2,
        Work::Callback(..) => 3,
        Work::Graph(_) => 4,
        Work::Nothing | Work::Lifetime(_) => 5,
        Work::Wait(_) => 6,
        Work::Record(_) => 7,
    };
    call.give_int(result, number)
}

fn change(runtime: &mut Runtime, call: &mut Call, read: Reader) -> Outcome {
    let [handle] = call.take();
    node(runtime, handle)?.task = task(runtime, call, read)?;
    Ok(())
}

fn change_ready(runtime: &mut Runtime, call: &mut Call, read: Reader) -> Outcome {
    let [graph, handle] = call.take();
    ready_node(runtime, graph, handle)?.task = task(runtime, call, read)?;
    Ok(())
}

fn ready_node<'a>(runtime: &'a mut Runtime, graph: u64, handle: u64) -> Outcome<&'a mut Node> {
    let Graph(nodes) = get(&mut runtime.graphs.ready, graph)?;
    nodes.get_mut(&handle).ok_or_else(no_such_node)
}

fn change_kernel(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle] = call.take();
    let old = node(runtime, handle)?.task.work.clone();
    node(runtime, handle)?.task = relaunch(runtime, call, &old)?;
    Ok(())
}

fn change_ready_kernel(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [graph, handle] = call.take();
    let old = ready_node(runtime, graph, handle)?.task.work.clone();
    ready_node(runtime, graph, handle)?.task = relaunch(runtime, call, &old)?;
    Ok(())
}

/// A node's new launch. The clusters that its old one named are no parameter, and so they stay.
fn relaunch(runtime: &mut Runtime, call: &mut Call, old: &Work) -> Outcome<Task> {
    let mut wish = Wish::read(call);
    if let Work::Launch(old) = old
        && old.kernel.facts.cluster.is_none()
    {
        wish.cluster = old.cluster.unwrap_or_default().map(u64::from);
    }
    Ok(Task {
        work: runtime.checked_launch(call, wish)?,
        origin: call.origin.clone(),
    })
}

fn instantiate(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, draft] = call.take();
    let graph = get(&mut runtime.graphs.drafts, draft)?.clone();
    require(
        graph.sorted().is_some(),
        Code::InvalidValue,
        "the graph's dependencies form a cycle",
    )?;
    let handle = runtime.new_handle();
    runtime.graphs.ready.insert(handle, graph);
    call.give_word(result, handle)
}

fn update(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    const TOPOLOGY_CHANGED: u32 = 2;
    let [ready, draft, result] = call.take();
    let (new, old) = (
        get(&mut runtime.graphs.drafts, draft)?,
        get(&mut runtime.graphs.ready, ready)?,
    );
    let is_alike = new.shape() == old.shape();
    call.give_int(result, if is_alike { 0 } else { TOPOLOGY_CHANGED })?;
    require(
        is_alike,
        Code::GraphExecUpdateFailure,
        "the two graphs differ in their nodes or dependencies",
    )?;
    for (old, new) in old.0.values_mut().zip(new.0.values()) {
        old.task = new.task.clone();
    }
    Ok(())
}

fn launch(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle] = call.take();
    let work = get(&mut runtime.graphs.ready, handle)?.to_work()?;
    let stream = runtime.next_stream(call)?;
    runtime.submit(call, stream, work).map(drop)
}
