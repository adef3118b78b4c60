//! The calls of the runtime and the driver, by topic. Where the two have the same call, one function serves both.

mod arena;
mod arrays;
mod attributes;
mod backlog;
mod capture;
mod context;
mod copies;
mod copy_shapes;
mod entry_points;
mod events;
mod functions;
mod graph_execution;
mod graph_memory;
mod graphs;
mod hints;
mod host_memory;
mod launches;
mod linking;
mod memory;
mod modules;
mod nodes;
mod pools;
mod streams;
mod textures;
mod work;

pub use self::arena::Arena;
pub use self::arrays::Arrays;
pub use self::context::{CardSetting, Contexts, DRIVER_VERSION};
pub use self::copies::{Memcpy, Memset, Place, Side};
pub use self::copy_shapes::End;
pub use self::graphs::{Graphs, Relation};
pub use self::memory::{Kind, Memory};
pub use self::modules::Modules;
pub use self::nodes::NodeKind;
pub use self::streams::Streams;
pub use self::work::Work;
