//! A vector clock that is cheap to copy and to join.
//!
//! A lock passed through a whole grid gives each thread a clock with an entry for every earlier
//! one. As a persistent radix tree, those clocks share nearly all their nodes, and a join visits
//! only the nodes in which two differ.

use super::stamp::Time;
use std::cell::Cell;
use std::rc::Rc;

thread_local! {
    static NODES: Cell<usize> = const { Cell::new(0) };
    static SERIAL: Cell<u64> = const { Cell::new(0) };
    static WORK: Cell<u64> = const { Cell::new(0) };
}

/// The memory that this thread's clocks take.
pub fn bytes_in_use() -> usize {
    NODES.get() * (size_of::<Node>() + 24)
}

/// A measure of this thread's work on clocks since the last call, in visits to a node.
pub fn take_work() -> u64 {
    WORK.take()
}

/// A time for each of some keys, and the earliest time for the rest.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

struct Node {
    /// A leaf's key. A fork's keys all agree with it above `bit`.
    key: u64,
    /// The bit that tells a fork's children apart; 0 in a leaf.
    bit: u64,
    content: Content,
    /// Later nodes have higher numbers.
    serial: u64,
}

enum Content {
    Time(Time),
    Children([Rc<Node>; 2]),
}

impl Node {
    fn new(key: u64, bit: u64, content: Content) -> Rc<Node> {
        NODES.set(NODES.get() + 1);
        WORK.set(WORK.get() + 3);
        Rc::new(Node {
            key,
            bit,
            content,
            serial: SERIAL.replace(SERIAL.get() + 1),
        })
    }

    fn has_children(&self, children: &[Rc<Node>; 2]) -> bool {
        matches!(&self.content, Content::Children(own) if own.iter().zip(children).all(|(a, b)| Rc::ptr_eq(a, b)))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        NODES.set(NODES.get() - 1);
    }
}

impl Clock {
    /// Whether the two are one and the same, which is quicker to tell than whether they are equal.
    pub fn is(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, wanted: u64) -> Time {
        let mut next = self.0.as_deref();
        while let Some(node) = next {
            match &node.content {
                Content::Time(time) => {
                    return if node.key == wanted {
                        *time
                    } else {
                        Time::default()
                    };
                }
                Content::Children(children) => {
                    next = Some(&children[usize::from(wanted & node.bit != 0)])
                }
            }
        }
        Time::default()
    }

    /// Visits each key that has a time.
    pub fn for_each(&self, mut visit: impl FnMut(u64, Time)) {
        let mut pending = Vec::from_iter(self.0.as_deref());
        while let Some(node) = pending.pop() {
            match &node.content {
                Content::Time(time) => visit(node.key, *time),
                Content::Children(children) => pending.extend(children.iter().map(|it| &**it)),
            }
        }
    }

    /// Raises the time of `key` to at least `time`.
    pub fn raise(&mut self, key: u64, time: Time) {
        if self.get(key) < time {
            self.join(&Clock(Some(Node::new(key, 0, Content::Time(time)))));
        }
    }

    /// Raises every time to at least that of `other`.
    pub fn join(&mut self, other: &Clock) {
        if let Some(theirs) = &other.0 {
            self.0 = Some(
                self.0
                    .as_ref()
                    .map_or_else(|| theirs.clone(), |ours| join(theirs, ours)),
            );
        }
    }
}

/// Gives back `a` or `b` itself wherever it can, and the older of two that are equal, so that
/// later joins find them identical.
fn join(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    WORK.set(WORK.get() + 1);
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let (a, b) = if (a.bit, b.serial) > (b.bit, a.serial) {
        (a, b)
    } else {
        (b, a)
    };
    let difference = (a.key ^ b.key).checked_ilog2().map_or(0, |top| 1 << top);
    if difference > a.bit {
        let children = if a.key & difference == 0 {
            [a, b]
        } else {
            [b, a]
        };
        return Node::new(
            a.key,
            difference,
            Content::Children(children.map(Rc::clone)),
        );
    }
    let children = match (&a.content, &b.content) {
        (Content::Children(ours), Content::Children(theirs)) if a.bit == b.bit => {
            [join(&ours[0], &theirs[0]), join(&ours[1], &theirs[1])]
        }
        (Content::Children(children), _) => {
            let (mut children, side) = (children.clone(), usize::from(b.key & a.bit != 0));
            children[side] = join(&children[side], b);
            children
        }
        (Content::Time(ours), Content::Time(theirs)) if ours >= theirs => return a.clone(),
        (Content::Time(_), _) => return b.clone(),
    };
    let unchanged = [a, b]
        .into_iter()
        .find(|node| node.has_children(&children))
        .cloned();
    unchanged.unwrap_or_else(|| Node::new(a.key, a.bit, Content::Children(children)))
}
