//! Statements made from the [trees](super::patterns) that lowering fuses, and near misses of them.

use farrier_ir::{InstBuilder, IntCond, Opcode, Shape, Type, Value};

use super::patterns::{TREES, Tree};
use super::writer::Writer;
use super::{Form, canonical_nans, choose, shuffle_mask};

/// What the parts of one tree share.
#[derive(Default)]
struct Shared {
    leaves: [Option<Value>; 2],
    /// The form chosen last. Operands are often fused only if they are made alike.
    latest: Option<&'static Form>,
}

impl Writer<'_> {
    /// Writes a tree and a use of it. Most patterns need their inner values to have no other use,
    /// so often only the root has one, in a later block from which the whole tree can be seen.
    pub(super) fn fused(&mut self) {
        let (tree, rarity) = (&TREES[self.random.usize(..TREES.len())], self.pick(&[3, 6, 1000]));
        self.with_reuse(rarity, |writer| {
            let Some(root) = writer.subtree(tree, None, None, &mut Shared::default()) else {
                return;
            };
            writer.reusable(root);
            writer.use_once(root);
            if writer.one_in(2) {
                writer.use_later(root);
            }
        });
    }

    /// An operand of type `ty`, for an operation on lanes of `shape`.
    fn operand(&mut self, tree: &Tree, ty: Type, shape: Option<Shape>, all: &mut Shared) -> Value {
        let is_missed = self.one_in(24) && !matches!(tree, Tree::Lanes);
        let tree = if is_missed { &Tree::Any } else { tree };
        let value = self.subtree(tree, Some(ty), shape, all).unwrap_or_else(|| self.held(ty));
        self.reusable(value)
    }

    /// There is none if the tree cannot have the type, or needs one that the profile lacks.
    fn subtree(
        &mut self,
        tree: &Tree,
        ty: Option<Type>,
        shape: Option<Shape>,
        all: &mut Shared,
    ) -> Option<Value> {
        Some(match *tree {
            Tree::Any if self.one_in(3) => self.leaf(ty?),
            Tree::Any => self.held(ty?),
            Tree::X | Tree::Y => {
                let leaf = &mut all.leaves[usize::from(matches!(tree, Tree::Y))];
                let known = leaf.filter(|&value| Some(self.ty(value)) == ty);
                *leaf.insert(known.or_else(|| Some(self.leaf(ty?)))?)
            }
            Tree::Loaded if self.one_in(3) => self.load(ty?),
            Tree::Loaded => self.lone_load(ty?),
            Tree::Constant => self.constant(ty?),
            Tree::Among(numbers) => {
                let number = self.pick(numbers);
                self.b.constant(ty?, number as u128)
            }
            Tree::Bit => self.b.constant(ty?, 1 << self.random.u32(..ty?.bits())),
            Tree::Mask => {
                let [len, start] = [(); 2].map(|()| self.random.u32(..ty.map_or(1, Type::bits)));
                let (len, start) = (self.pick(&[len, len, 7, 15, 31]), self.pick(&[0, 0, start]));
                self.b.constant(ty?, u128::MAX >> (127 - len) << start)
            }
            Tree::Lanes => self.b.constant(ty?, shuffle_mask(self.random)),
            Tree::OneOf(trees) => {
                let tree = &trees[self.random.usize(..trees.len())];
                self.subtree(tree, ty, shape, all)?
            }
            Tree::Op(ops, trees) => {
                let form = self.form_for(ops, trees, ty, shape, all)?;
                let trees = trees.iter().chain(std::iter::repeat(&Tree::Any));
                let operand = |(tree, &ty)| self.operand(tree, ty, form.shape(), all);
                let mut operands: Vec<_> = trees.zip(&form.operands).map(operand).collect();
                if (form.inst.op.info().is_commutative() || form.inst.op == Opcode::Icmp)
                    && self.one_in(4)
                {
                    operands.swap(0, 1);
                }
                let value = self.b.insert(form.with(&operands));
                canonical_nans(&mut self.b, value)
            }
        })
    }

    /// Mostly a form on words, with the shape of its user, that asks if a zero operand is equal.
    fn form_for(
        &mut self,
        ops: &[Opcode],
        operands: &[Tree],
        ty: Option<Type>,
        shape: Option<Shape>,
        all: &mut Shared,
    ) -> Option<&'static Form> {
        let (plan, op) = (self.plan, self.pick(ops));
        let fits = |form: &Form| {
            ty.is_none_or(|ty| ty == form.inst.ty)
                && form.types().all(|ty| plan.profile.allows(ty, plan.pointer))
        };
        if let Some(form) = all.latest.filter(|form| ops.contains(&form.inst.op) && fits(form))
            && !self.one_in(3)
        {
            return Some(form);
        }
        let forms = Form::of(op).iter().filter(|form| fits(form));
        let has_zero = matches!(operands, [_, Tree::Among([0])]);
        let is_typical = |form: &Form| {
            form.types().all(|ty| !matches!(ty, Type::I8 | Type::I16 | Type::I128))
                && form.shape().zip(shape).is_none_or(|(own, outer)| own == outer)
                && !(has_zero
                    && op == Opcode::Icmp
                    && !matches!(form.inst.int_cond(), IntCond::Eq | IntCond::Ne))
        };
        let takes_any = !forms.clone().any(is_typical) || self.one_in(4);
        all.latest = choose(self.random, forms.filter(|form| takes_any || is_typical(form)));
        all.latest
    }
}
