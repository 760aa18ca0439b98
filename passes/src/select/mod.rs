//! The passes that guide lowering. They run on legal IR, change nothing, and are right in any
//! order. `InferClasses` does most when it comes before `FoldAddresses`.

mod fold_addresses;
mod fold_loads;
mod infer_classes;
mod share_copies;

pub use fold_addresses::FoldAddresses;
pub use fold_loads::FoldLoads;
pub use infer_classes::InferClasses;
pub use share_copies::ShareCopies;
