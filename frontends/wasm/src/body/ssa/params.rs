//! Block parameters that wait for the function's end, so that each list in it is made in one piece.

use farrier_ir::{Function, Value};

use crate::body::flow::{BlockNumber, FlowGraph};

#[derive(Clone, Copy)]
struct Param {
    block: BlockNumber,
    value: Value,
    first_argument: u32,
}

#[derive(Default)]
pub(super) struct PendingParams {
    params: Vec<Param>,
    arguments: Vec<Value>,
}

impl PendingParams {
    pub(super) fn clear(&mut self) {
        self.params.clear();
        self.arguments.clear();
    }

    /// There is an argument for each of [`FlowGraph::edges_to`] the block.
    #[inline]
    pub(super) fn add(&mut self, block: BlockNumber, value: Value, arguments: &[Value]) {
        self.params.push(Param { block, value, first_argument: self.arguments.len() as u32 });
        self.arguments.extend_from_slice(arguments);
    }

    /// Gives the blocks their parameters, and the edges their arguments.
    pub(super) fn attach(&mut self, function: &mut Function, flow: &FlowGraph) {
        self.params.sort_unstable_by_key(|param| (param.block, param.first_argument));
        for params in self.params.chunk_by(|a, b| a.block == b.block) {
            let block = params[0].block;
            for param in params {
                function.attach_param(flow.block(block), param.value);
            }
            for (position, predecessor) in flow.edges_to(block).enumerate() {
                let argument =
                    |param: &Param| self.arguments[param.first_argument as usize + position];
                function.extend_edge_args(predecessor.edge, params.iter().map(argument));
            }
        }
    }
}
