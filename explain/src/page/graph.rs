//! Draws a flow graph in layers, top down.
//!
//! A block stands below all that lead to it, but for edges that close a loop. An edge takes a narrow
//! place of its own in each layer that it crosses, so it never runs through a block.

use std::fmt::Write;

use farrier_ir::{Block, Cfg, Function};

const MAX_POINTS: usize = 20_000;
const MAX_BLOCKS: usize = 500;
const LAYER_HEIGHT: f32 = 48.0;
const BLOCK_WIDTH: f32 = 52.0;
const BLOCK_HEIGHT: f32 = 22.0;
const GAP: f32 = 14.0;

/// A block, or an edge where it crosses a layer. The blocks come first, in the graph's order.
#[derive(Default)]
struct Point {
    layer: usize,
    /// The points in the layer above that it is joined to.
    above: Vec<usize>,
    x: f32,
}

struct Route {
    /// From the top down.
    points: Vec<usize>,
    is_back: bool,
}

struct Drawing<'a> {
    blocks: &'a [Block],
    points: Vec<Point>,
    routes: Vec<Route>,
}

pub(super) fn draw(function: &Function) -> String {
    let cfg = Cfg::of(function);
    match Drawing::plan(&cfg) {
        Some(mut drawing) => {
            drawing.place();
            drawing.svg(function)
        }
        None => "<p>The graph is too large to draw here. Try <code>--emit dot</code>.</p>".into(),
    }
}

impl<'a> Drawing<'a> {
    fn plan(cfg: &'a Cfg) -> Option<Self> {
        let blocks = Some(cfg.order()).filter(|blocks| blocks.len() <= MAX_BLOCKS)?;
        let mut drawing = Self { blocks, points: Vec::new(), routes: Vec::new() };
        let mut edges = Vec::new();
        for (to, &block) in blocks.iter().enumerate() {
            let sources = cfg.predecessors(block).iter().map(|it| cfg.position(it.block) as usize);
            edges.extend(sources.clone().map(|from| (from, to)));
            let layers = sources.filter_map(|from| Some(drawing.points.get(from)?.layer + 1));
            drawing.points.push(Point { layer: layers.max().unwrap_or(0), ..Point::default() });
        }
        edges.sort_unstable();
        edges.dedup();
        for (from, to) in edges {
            drawing.route(from, to);
            if drawing.points.len() > MAX_POINTS {
                return None;
            }
        }
        Some(drawing)
    }

    fn route(&mut self, from: usize, to: usize) {
        let is_back = self.points[to].layer <= self.points[from].layer;
        let (top, bottom) = if is_back { (to, from) } else { (from, to) };
        let mut points = vec![top];
        for layer in self.points[top].layer + 1..self.points[bottom].layer {
            points.push(self.points.len());
            self.points.push(Point { layer, ..Point::default() });
        }
        points.push(bottom);
        for &[upper, lower] in points.array_windows().filter(|[upper, lower]| upper != lower) {
            self.points[lower].above.push(upper);
        }
        self.routes.push(Route { points, is_back });
    }

    fn width(&self, point: usize) -> f32 {
        if point < self.blocks.len() { BLOCK_WIDTH } else { 0.0 }
    }

    /// Puts each point below the middle of those above it, as far as its neighbours allow.
    fn place(&mut self) {
        let mut order: Vec<_> =
            (0..self.points.len()).map(|at| (self.points[at].layer, at)).collect();
        order.sort_unstable();
        for layer in order.chunk_by(|a, b| a.0 == b.0) {
            let wish = |&(_, point): &(usize, usize)| {
                let above = &self.points[point].above;
                let sum: f32 = above.iter().map(|&it| self.points[it].x).sum();
                (sum / above.len().max(1) as f32, point)
            };
            let mut wishes: Vec<_> = layer.iter().map(wish).collect();
            wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (mut free, mut pushed) = (f32::MIN, 0.0);
            for &(wish, point) in &wishes {
                let x = wish.max(free + self.width(point) / 2.0);
                (free, pushed) = (x + self.width(point) / 2.0 + GAP, pushed + x - wish);
                self.points[point].x = x;
            }
            let drift = pushed / wishes.len() as f32;
            wishes.iter().for_each(|&(_, point)| self.points[point].x -= drift);
        }
    }

    fn centre(&self, point: usize) -> (f32, f32) {
        (self.points[point].x.round(), self.points[point].layer as f32 * LAYER_HEIGHT)
    }

    fn path(&self, &Route { ref points, is_back }: &Route) -> String {
        let half = BLOCK_HEIGHT / 2.0;
        let (x, y) = self.centre(points[0]);
        if points[0] == points[1] {
            return format!("M{} {}c24 12 24-24 0-12", x + BLOCK_WIDTH / 2.0, y + 6.0);
        }
        // An edge back keeps to the right of a block, clear of one that comes the other way.
        let stop = |&point: &usize| {
            let (x, y) = self.centre(point);
            (if is_back { x + self.width(point) / 4.0 } else { x }, y)
        };
        let mut stops: Vec<_> = points.iter().map(stop).collect();
        let half = if is_back { -half } else { half };
        if is_back {
            stops.reverse();
        }
        let mut path = format!("M{} {}", stops[0].0, stops[0].1 + half);
        for &[(x0, y0), (x1, y1)] in stops.array_windows() {
            let middle = (y0 + y1) / 2.0;
            _ = write!(path, "V{}C{x0} {middle} {x1} {middle} {x1} {}", y0 + half, y1 - half * 1.4);
        }
        path + &format!("v{}", half * 0.4)
    }

    fn svg(&self, function: &Function) -> String {
        let xs = self.points.iter().map(|point| point.x.round());
        let left = xs.clone().fold(0.0, f32::min) - BLOCK_WIDTH;
        let width = xs.fold(0.0, f32::max) + BLOCK_WIDTH - left;
        let layers = self.points.iter().map(|point| point.layer).max().unwrap_or(0);
        let height = layers as f32 * LAYER_HEIGHT + 2.0 * BLOCK_HEIGHT;
        let mut svg = format!(
            "<svg class=graph role=img aria-label=\"Flow graph\" width={width} height={height} \
             viewBox=\"{left} -{BLOCK_HEIGHT} {width} {height}\">"
        );
        for route in &self.routes {
            let class = if route.is_back { "back" } else { "forward" };
            let head = match (route.points[0] == route.points[1], route.is_back) {
                (true, _) => "m4-5l-4 5 6 1",
                (false, true) => "m-3 5l3-5 3 5",
                (false, false) => "m-3-5l3 5 3-5",
            };
            _ = write!(svg, "<path class={class} d=\"{}{head}\"/>", self.path(route));
        }
        for (point, &block) in self.blocks.iter().enumerate() {
            let (x, y) = self.centre(point);
            let (left, top) = (x - BLOCK_WIDTH / 2.0, y - BLOCK_HEIGHT / 2.0);
            let class = if function.is_cold(block) { "cold" } else { "hot" };
            _ = write!(
                svg,
                "<g class={class} data-name={block}><rect x={left} y={top} width={BLOCK_WIDTH} \
                 height={BLOCK_HEIGHT} rx=5 /><text x={x} y={y}>{block}</text></g>"
            );
        }
        svg + "</svg>"
    }
}
