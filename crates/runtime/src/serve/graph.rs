//! Graphs: pieces of work, and which must wait for which.

use std::collections::{BTreeMap, HashMap};

use super::{
    call::{Outcome, require},
    code::Code,
    work::{Task, Work},
};

/// Graphs within graphs are copied, run and dropped by recursion.
const DEEPEST: usize = 64;

#[derive(Clone)]
pub struct Node {
    pub task: Task,
    /// The nodes that it waits for.
    pub after: Vec<u64>,
}

/// Nodes by their handles, which rise in the order in which they were added.
#[derive(Clone, Default)]
pub struct Graph(pub BTreeMap<u64, Node>);

#[derive(Default)]
pub struct Graphs {
    pub drafts: HashMap<u64, Graph>,
    /// Those that have been instantiated. Each is a copy, which later changes do not reach.
    pub ready: HashMap<u64, Graph>,
}

impl Graph {
    /// A copy, as a piece of work for a stream or for another graph.
    pub fn to_work(&self) -> Outcome<Work> {
        require(
            self.depth() < DEEPEST,
            Code::NotSupported,
            "graphs lie too deep within one another",
        )?;
        Ok(Work::Graph(self.clone()))
    }

    fn depth(&self) -> usize {
        let depths = self.0.values().map(|node| match &node.task.work {
            Work::Graph(inner) => 1 + inner.depth(),
            _ => 0,
        });
        depths.max().unwrap_or(0)
    }

    /// The nodes, each after all that it waits for. There is no such order if they form a cycle.
    pub fn sorted(&self) -> Option<Vec<u64>> {
        let mut waiting: BTreeMap<u64, usize> = self
            .0
            .iter()
            .map(|(&id, it)| (id, it.after.len()))
            .collect();
        let mut followers: HashMap<u64, Vec<u64>> = HashMap::new();
        for (from, to) in self.edges() {
            followers.entry(from).or_default().push(to);
        }
        let mut sorted = Vec::from_iter(
            waiting
                .iter()
                .filter(|(_, count)| **count == 0)
                .map(|(&id, _)| id),
        );
        let mut done = 0;
        while let Some(next) = sorted.get(done) {
            for follower in followers.remove(next).unwrap_or_default() {
                let count = waiting.get_mut(&follower)?;
                *count -= 1;
                sorted.extend((*count == 0).then_some(follower));
            }
            done += 1;
        }
        (sorted.len() == self.0.len()).then_some(sorted)
    }

    pub fn edges(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0
            .iter()
            .flat_map(|(&to, node)| node.after.iter().map(move |&from| (from, to)))
    }

    /// The edges between the first node, the second and so on, whatever their handles are.
    pub fn shape(&self) -> (usize, Vec<[usize; 2]>) {
        let ids = Vec::from_iter(self.0.keys().copied());
        let rank = |id| ids.partition_point(|&it| it < id);
        let mut edges = Vec::from_iter(self.edges().map(|(from, to)| [rank(from), rank(to)]));
        edges.sort();
        (ids.len(), edges)
    }
}
