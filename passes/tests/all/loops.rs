//! The loop forest and the layout on random graphs, against their definitions.

use farrier_ir::{
    Block, Builder, BuilderBuffers, Convention, Declarations, Entity, Function, Inst, InstBuilder,
    Opcode, Signature, Type,
};
use farrier_passes::Analyses;
use fastrand::Rng;

fn graph(successors: &[[usize; 2]]) -> Function {
    let mut function = Function::new(&Signature::new(Convention::Fast, [Type::I32], []));
    let (declarations, mut buffers) = (Declarations::new(Type::I64), BuilderBuffers::default());
    let mut b = Builder::new(&mut function, &declarations, &mut buffers);
    for (block, targets) in successors.iter().enumerate() {
        b.add_block();
        b.switch_to(Block::new(block));
        let [yes, no] = targets.map(Block::new);
        b.branch(b.param(0), (yes, &[]), (no, &[]));
    }
    b.switch_to(Block::new(successors.len()));
    b.ret(&[]);
    function
}

#[test]
fn layouts_keep_their_promises_on_any_graph() {
    let (mut random, mut analyses, mut irreducible) = (Rng::with_seed(7), Analyses::default(), 0);
    for _ in 0..3000 {
        let count = random.usize(1..14);
        let mut target = |from: usize| {
            random.usize(if random.clone().u8(..4) == 0 { 1 } else { from + 1 }..=count)
        };
        let mut function =
            graph(&(0..count).map(|from| [target(from), target(from)]).collect::<Vec<_>>());
        function.blocks().for_each(|block| function.set_rank(block, random.u32(..20)));
        analyses.invalidate();
        let (cfg, loops) = (analyses.cfg(&function), analyses.loops(&function));
        let dominators = analyses.dominators(&function);
        assert_eq!(loops.order().len(), cfg.order().len());
        let mut is_reducible = true;
        for &block in cfg.order() {
            let around: Vec<Block> =
                std::iter::successors(loops.header(block), |&h| loops.parent(h)).collect();
            assert_eq!(loops.depth(block) as usize, around.len());
            for &header in loops.headers() {
                assert_eq!(loops.contains(header, block), around.contains(&header));
            }
            assert_eq!(loops.is_header(block), cfg.is_header(block));
            assert!(
                dominators
                    .parent(block)
                    .is_none_or(|above| loops.position(above) < loops.position(block))
            );
            for from in cfg.predecessors(block).iter().map(|from| from.block) {
                if cfg.position(from) < cfg.position(block) {
                    assert!(loops.position(from) < loops.position(block));
                } else {
                    assert!(loops.contains(block, from));
                    is_reducible &= dominators.dominates(block, from);
                }
            }
        }
        assert_eq!(loops.is_reducible(), is_reducible);
        irreducible += usize::from(!is_reducible);
    }
    assert!((100..2900).contains(&irreducible), "{irreducible} were irreducible");
}

#[test]
fn an_exit_written_inside_a_loop_is_laid_out_after_it() {
    let function = graph(&[[1, 1], [2, 3], [5, 5], [3, 4], [1, 5]]);
    let analyses = Analyses::default();
    let loops = analyses.loops(&function);
    assert_eq!(loops.order(), [0, 1, 3, 4, 2, 5].map(Block::new));
    let innermost = [1, 3, 4].map(|block| loops.is_innermost(Block::new(block)));
    assert_eq!(innermost, [false, true, false]);
}

#[test]
fn a_deep_nest_with_many_side_entrances_takes_no_long_time() {
    // A chain of guards, each with an edge into the middle of the nest that follows.
    const DEPTH: usize = 20_000;
    let guards = (0..DEPTH).map(|at| [2 * DEPTH, at + 1]);
    let headers = (DEPTH..2 * DEPTH).map(|at| [at + 1; 2]);
    let latches = (0..DEPTH).map(|at| [2 * DEPTH - 1 - at, 2 * DEPTH + at + 1]);
    let function = graph(&guards.chain(headers).chain(latches).collect::<Vec<_>>());
    assert_eq!(Analyses::default().loops(&function).depth(Block::new(2 * DEPTH)) as usize, DEPTH);
}

#[test]
fn liveness_covers_every_path_to_a_use() {
    let (mut random, mut analyses, mut dead) = (Rng::with_seed(8), Analyses::default(), 0);
    for _ in 0..3000 {
        let count = random.usize(1..12);
        let targets = Vec::from_iter((0..count).map(|_| [(); 2].map(|()| random.usize(1..=count))));
        let mut function = graph(&targets);
        analyses.invalidate();
        let (cfg, dominators) = (analyses.cfg(&function), analyses.dominators(&function));
        let user = *random.choice(cfg.order()).unwrap();
        let above = std::iter::successors(Some(user), |&block| dominators.parent(block));
        let home = random.choice(Vec::from_iter(above)).unwrap();
        let (value, terminator) =
            (function.add_param(home, Type::I32), function.last_inst(user).unwrap());
        let reader = function.add(Inst::new(Opcode::Clz, Type::I32, &[value]));
        function.insert_before(terminator, reader);

        let (mut live, mut waiting) = (Vec::new(), vec![user]);
        while let Some(block) = waiting.pop() {
            if block != home && !live.contains(&block) {
                live.push(block);
                waiting.extend(cfg.predecessors(block).iter().map(|from| from.block));
            }
        }
        for &block in cfg.order() {
            let may_be_live = analyses.liveness(&function).may_be_live_in(value, block);
            assert!(may_be_live || !live.contains(&block), "{targets:?}: {home}, {user}, {block}");
            assert!(!may_be_live || (home != user && block != home), "{targets:?}: {block}");
            dead += usize::from(
                !may_be_live && home != user && cfg.position(block) > cfg.position(user),
            );
        }
    }
    assert!(dead > 100, "ranges end");
}
