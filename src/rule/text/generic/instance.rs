//! A model as real plans over tables and functions of which nothing is known.
//!
//! A block of columns is one INTEGER column, since tuples can be numbered, with NULL for the tuple
//! of NULLs. An unknown plan is a table in an unknown order.

use std::sync::Arc;

use itertools::Itertools;

use super::Case;
use super::model::{
    Layout, Model, Modelled, Node, Plan, PlanId, Role, Scalar, columns, is_closest,
};
use crate::plan::{
    Catalog, Correlate, Direction, Expr, Field, Filter, Func, Graph, Join, JoinType, Kind, Names,
    Project, Rel, Row, Scan, SetOp, Settings, Sort, SortKey, Table, Traits, Type, Value, Values,
    native,
};
use crate::util::HashMap;

const BLOCK: Type = Type::INTEGER.with_nullable(true);
const TRUTH: Type = Type::BOOLEAN.with_nullable(true);

struct Instance<'m> {
    model: &'m Model,
    graph: Graph,
    /// How often each unknown relation has been read, and for the original, how often the
    /// rewritten plan read it. Each reading may give other rows, and the original's may be any.
    readings: HashMap<String, usize>,
    most_readings: HashMap<String, usize>,
    /// The two projections on top, if they apply the same functions. Window functions are taken for
    /// scalar ones there, since rows that agree for every scalar function agree on its arguments.
    alike_on_top: Vec<&'m Plan>,
    /// The left row of the Correlate whose right input is being made.
    left_row: Option<Vec<Expr>>,
}

impl Model {
    pub fn case(&self, original: PlanId, rewritten: PlanId) -> Modelled<Case> {
        if self.layout(original) != self.layout(rewritten) {
            return Err("a result that may have other columns".into());
        }
        if self.functions.iter().any(|it| it.is_moved && it.owner.is_some()) {
            return Err("moving the columns of an expression that may be correlated".into());
        }
        let graph = Graph::new(Catalog::default(), Settings::default());
        let (readings, most_readings) = Default::default();
        let has_sort = self.matched().any(|it| it.kind == Some(Kind::Sort));
        let tops = [original, rewritten].map(|it| self.unbuilt(it));
        let [own, other] = tops.map(|it| self.functions_on_top(it));
        let alike_on_top =
            if own.is_some() && own == other && !has_sort { tops.into() } else { Vec::new() };
        let mut instance =
            Instance { model: self, graph, readings, most_readings, alike_on_top, left_row: None };
        let after = instance.plan(rewritten)?;
        instance.most_readings = std::mem::take(&mut instance.readings);
        let before = instance.plan(original)?;
        instance.readings.clear();
        let bounds = instance.bounds(original)?;
        // Like Calcite, a rule need not keep the order of an input that it does not match.
        let ordered = has_sort && instance.graph.signature(before).is_ordered();
        let bounds = bounds.filter(|_| !ordered);
        Ok(Case { graph: instance.graph, original: before, rewritten: after, ordered, bounds })
    }

    /// The functions that a projection applies to bare columns, if that is all that it does.
    fn functions_on_top(&self, plan: &Plan) -> Option<Vec<usize>> {
        let Node::Project(exprs) = &plan.node else { return None };
        let is_bare = |arg: &Scalar| matches!(arg, Scalar::Columns(_) | Scalar::Nulls(_));
        let function = |expr: &Scalar| match expr {
            Scalar::Unknown(id, args) if args.iter().all(is_bare) => Some(*id),
            _ => None,
        };
        exprs.iter().map(function).collect()
    }

    fn is_steady(&self, id: PlanId) -> bool {
        let plan = self.unbuilt(id);
        match plan.node {
            Node::Unknown { number, .. } => self.steady.contains(&number),
            Node::SetOp(..) | Node::Others(_) => plan.inputs.iter().all(|&it| self.is_steady(it)),
            _ => false,
        }
    }

    fn unbuilt(&self, id: PlanId) -> &Plan {
        let plan = self.plan(id);
        if plan.node == Node::Built { self.unbuilt(plan.inputs[0]) } else { plan }
    }

    /// Text that is the same just for plans that are.
    fn outline(&self, id: PlanId) -> String {
        let plan = self.unbuilt(id);
        let plain = |all: &[Scalar]| all.iter().map(|it| it.plain().clone()).collect();
        // A projection is a Calc without a condition.
        let node = match &plan.node {
            Node::Project(exprs) => Node::Calc { exprs: plain(exprs), condition: Vec::new() },
            Node::Calc { exprs, condition } => {
                Node::Calc { exprs: plain(exprs), condition: plain(condition) }
            }
            other => other.clone(),
        };
        let is_correlated = self.may(&node.scalars(), |it| it.owner.is_some());
        let marks = [
            is_correlated.then(|| format!("{:?}", plan.variables)),
            self.shares_draws(plan).then(|| "sharing".into()),
            is_closest(&node).then(|| format!("{:?}", plan.variables)),
        ];
        let inputs = plan.inputs.iter().map(|&it| self.outline(it)).join(", ");
        format!("{node:?}{}({inputs})", marks.iter().flatten().join(" "))
    }

    /// A matched Calc may use one draw twice, which no other operator does.
    fn shares_draws(&self, plan: &Plan) -> bool {
        matches!(plan.node, Node::Calc { .. })
            && self.matched().any(|it| it.node == plan.node)
            && self.may(&plan.node.scalars(), |it| it.is_volatile)
    }
}

impl Instance<'_> {
    fn project(&mut self, exprs: Vec<Expr>, input: Rel) -> Rel {
        let names: Names = (0..exprs.len()).map(|at| self.graph.name(&format!("c{at}"))).collect();
        self.graph.add(Project::new(exprs, names), &[input])
    }

    fn first_columns(&mut self, input: Rel, count: usize) -> Rel {
        let columns = self.graph.columns_of(input)[..count].to_vec();
        self.project(columns, input)
    }

    fn apply(&mut self, name: &str, ty: Type, args: &[Expr]) -> Expr {
        self.graph.typed_call(
            Func::Native(native::new(&self.graph, name, Traits::empty())),
            ty,
            args,
        )
    }

    /// A table with one more column, which orders it. If it has a key, that is yet another.
    fn table(&mut self, outline: String, layout: &Layout, is_steady: bool, has_key: bool) -> Rel {
        let most = self.most_readings.get(&outline).copied().unwrap_or(usize::MAX);
        let count = self.readings.entry(outline.clone()).or_default();
        *count += 1;
        let (reading, width) = (if is_steady { 1 } else { most.min(*count) }, layout.len() + 1);
        let columns =
            (0..width + usize::from(has_key)).map(|at| Field::new(format!("c{at}"), BLOCK));
        let mut table = Table::new([format!("{outline} #{reading}")], columns.collect());
        table.keys.extend(has_key.then(|| [width].into()));
        let scan = self.graph.add(Scan::new(Arc::new(table)), &[]);
        let order = [SortKey::new(layout.len(), Direction::Ascending)];
        self.graph.add(Sort::new(order, None, None), &[scan])
    }

    fn unknown(&mut self, outline: String, layout: &Layout) -> Rel {
        let table = self.table(outline, layout, false, false);
        self.first_columns(table, layout.len())
    }

    /// An unknown plan. One that is unique on a join's keys has these as the key of its table.
    fn input(&mut self, number: usize, layout: &Layout) -> Rel {
        let unique = self.model.unique.iter().find(|it| it.0 == number);
        let is_steady = self.model.steady.contains(&number);
        let mut rel = self.table(format!("input{number}"), layout, is_steady, unique.is_some());
        if let Some(&(_, function, side)) = unique {
            let row = self.row(&[rel]);
            let pair = [self.keys(function, side, &row[..layout.len()]), row[layout.len() + 1]];
            let has_keys = self.graph.call(Func::IsNotDistinctFrom, pair);
            rel = self.graph.add(Filter::new(has_keys), &[rel]);
        }
        self.first_columns(rel, layout.len())
    }

    fn keys(&mut self, function: usize, side: usize, row: &[Expr]) -> Expr {
        self.apply(&format!("keys{function}_{side}"), BLOCK, row)
    }

    /// Whether a row of a table counts for a left row, which may differ from one time to the next.
    fn sees(&mut self, mut rows: Vec<Expr>) -> Expr {
        rows.push(self.graph.call(Func::Rand, []));
        self.apply("sees", TRUTH, &rows)
    }

    /// A lateral input is a table, of which each left row sees those rows that it likes.
    fn lateral(&mut self, number: usize, layout: &Layout) -> Modelled<Rel> {
        let left_row = self.left_row.clone().ok_or("a correlated input out of its place")?;
        let table = self.table(format!("input{number}"), layout, false, false);
        let rows = [left_row, self.graph.columns_of(table)].concat();
        let is_seen = self.sees(rows);
        let seen = self.graph.add(Filter::new(is_seen), &[table]);
        Ok(self.first_columns(seen, layout.len()))
    }

    /// So too for the closest partners in an ASOF join, whose table depends on all its right input.
    fn closest(&mut self, ty: JoinType, plan: &Plan) -> Modelled<Rel> {
        let (model, left) = (self.model, self.plan(plan.inputs[0])?);
        let right = model.unbuilt(plan.inputs[1]);
        let is_steady = model.is_steady(plan.inputs[1]);
        let name = format!("closest {:?} {}", plan.variables, model.outline(plan.inputs[1]));
        let table = self.table(name, &right.layout, is_steady, false);
        let rows = self.row(&[left, table]);
        let join = Join::new(
            if ty == JoinType::Asof { JoinType::Inner } else { JoinType::Left },
            self.sees(rows),
        );
        let join = self.graph.add(join, &[left, table]);
        Ok(self.first_columns(join, plan.layout.len()))
    }

    fn empty(&mut self, layout: &Layout) -> Rel {
        let names: Names = layout.iter().map(|_| self.graph.name("c")).collect();
        let row = Row { types: vec![BLOCK; layout.len()].into(), names };
        self.graph.add(Values::new(row, 0_usize, []), &[])
    }

    fn is_empty(&self, id: PlanId) -> bool {
        matches!(self.model.unbuilt(id).node, Node::Empty { .. })
    }

    /// An expression that reads an operator's variables needs them bound to that operator's row.
    fn check_variables(&self, plan: &Plan) -> Modelled<()> {
        let model = self.model;
        for part in plan.node.scalars().iter().flat_map(Scalar::parts) {
            if let Scalar::Unknown(id, _) = part
                && let Some(owner) = model.functions[*id].owner
                && (!plan.variables.contains(&owner)
                    || model.row_over(&model.plan(owner).inputs) != model.row_over(&plan.inputs))
            {
                return Err("an expression whose correlation variables may be left unbound".into());
            }
        }
        Ok(())
    }

    fn plan(&mut self, id: PlanId) -> Modelled<Rel> {
        let (model, plan) = (self.model, self.model.unbuilt(id));
        self.check_variables(plan)?;
        let scalars = plan.node.scalars();
        let is_projection = matches!(plan.node, Node::Project(_) | Node::Calc { .. });
        let is_alike = self.alike_on_top.iter().any(|&top| std::ptr::eq(top, plan));
        let has_over = !is_alike && model.may(&scalars, |it| it.has_over);
        let has_empty_input = plan.inputs.iter().any(|&input| self.is_empty(input));
        Ok(match &plan.node {
            Node::Unknown { number, is_lateral: true } => self.lateral(*number, &plan.layout)?,
            Node::Empty { .. } => self.empty(&plan.layout),
            Node::Others(_) | Node::Built => {
                return Err("a list of plans where one is needed".into());
            }
            _ if has_over && !is_projection => {
                return Err("a window function that may leave its projection".into());
            }
            Node::Opaque { keeps_empty: true, .. } if has_empty_input => self.empty(&plan.layout),
            _ if is_projection && has_empty_input => self.empty(&plan.layout),
            // An unknown table stands for one result, and not for one for each left row.
            _ if self.left_row.is_some() && !matches!(plan.node, Node::Filter(_)) => {
                return Err("this operator in the right input of a correlate".into());
            }
            Node::Unknown { number, .. } => self.input(*number, &plan.layout),
            _ if has_over || model.shares_draws(plan) => {
                self.unknown(model.outline(id), &plan.layout)
            }
            Node::Join(ty, _) if is_closest(&plan.node) && !has_empty_input => {
                self.closest(*ty, plan)?
            }
            Node::Opaque { .. } => self.unknown(model.outline(id), &plan.layout),
            Node::SetOp(kind, all) => {
                let combined = |&input: &PlanId| match model.plan(input) {
                    Plan { node: Node::Others(_), inputs, .. } => inputs[0],
                    _ => input,
                };
                let inputs: Vec<_> =
                    plan.inputs.iter().map(combined).map(|it| self.plan(it)).try_collect()?;
                self.graph.add(SetOp::new(*kind, *all), &inputs)
            }
            Node::Correlate(ty, condition) => self.correlate(*ty, condition, plan)?,
            Node::Sort { keys, offset, fetch } => {
                let ranked = self.ranked(keys, plan.inputs[0])?;
                let ranks = plan.layout.len()..self.graph.width(ranked);
                let order = ranks.map(|it| SortKey::new(it, Direction::Ascending)).collect_vec();
                let [offset, fetch] = [offset, fetch].map(|it| self.scalars(it, &[]).pop());
                let sorted = self.graph.add(Sort::new(order, offset, fetch), &[ranked]);
                self.first_columns(sorted, plan.layout.len())
            }
            node => {
                let inputs: Vec<_> =
                    plan.inputs.iter().map(|&input| self.plan(input)).try_collect()?;
                self.operator(node, &inputs)
            }
        })
    }

    /// The rows of `input`, each followed by its keys.
    fn ranked(&mut self, keys: &[Scalar], input: PlanId) -> Modelled<Rel> {
        let (model, below) = (self.model, self.model.unbuilt(input));
        let (input, exprs) = match (keys, &below.node) {
            ([Scalar::Unknown(rank, _)], Node::Project(exprs))
                if let Some((own, key)) = &model.functions[*rank].beneath
                    && own == exprs
                    && !model.may(exprs, |it| it.has_over) =>
            {
                self.check_variables(below)?;
                (below.inputs[0], [exprs, std::slice::from_ref(key)].concat())
            }
            _ => (input, [&columns(&below.layout), keys].concat()),
        };
        model.check_columns(&exprs, &model.layout(input))?;
        let input = self.plan(input)?;
        let row = self.row(&[input]);
        let exprs = self.scalars(&exprs, &row);
        Ok(self.project(exprs, input))
    }

    fn row(&mut self, inputs: &[Rel]) -> Vec<Expr> {
        let types = inputs.iter().flat_map(|&input| self.graph.types(input).to_vec()).collect_vec();
        types.into_iter().enumerate().map(|(at, ty)| self.graph.column(at, ty)).collect()
    }

    fn operator(&mut self, node: &Node, inputs: &[Rel]) -> Rel {
        let row = self.row(inputs);
        let filter = |this: &mut Self, terms: &[Scalar]| {
            let condition = this.scalar(&Scalar::Call(Func::And, terms.to_vec()), &row);
            this.graph.add(Filter::new(condition), inputs)
        };
        match node {
            Node::Filter(terms) => filter(self, terms),
            Node::Project(exprs) => {
                let exprs = self.scalars(exprs, &row);
                self.project(exprs, inputs[0])
            }
            Node::Calc { exprs, condition } => {
                let (input, exprs) = (filter(self, condition), self.scalars(exprs, &row));
                self.project(exprs, input)
            }
            Node::Join(ty, condition) => {
                // With an empty input, there is no closest partner to look for.
                let ty = match ty {
                    JoinType::Asof => JoinType::Inner,
                    JoinType::LeftAsof => JoinType::Left,
                    other => *other,
                };
                let condition = self.scalar(condition, &row);
                self.graph.add(Join::new(ty, condition), inputs)
            }
            _ => inputs[0],
        }
    }

    fn correlate(&mut self, ty: JoinType, condition: &Scalar, plan: &Plan) -> Modelled<Rel> {
        let (left, variable) = (self.plan(plan.inputs[0])?, self.graph.fresh_variable());
        let row = self.graph.row_as_type(left);
        let row = self.graph.variable(variable, row);
        self.left_row =
            Some((0..self.graph.width(left)).map(|at| self.graph.field(row, at)).collect());
        let right = self.plan(plan.inputs[1])?;
        self.left_row = None;
        let row = self.row(&[left, right]);
        let mut correlate = Correlate::new(ty, variable, crate::plan::Columns::new());
        correlate.condition = Some(self.scalar(condition, &row));
        Ok(self.graph.add(correlate, &[left, right]))
    }

    /// The rows that a volatile filter must keep, and those that it may.
    fn bounds(&mut self, id: PlanId) -> Modelled<Option<[Rel; 2]>> {
        let plan = self.model.unbuilt(id);
        let Node::Filter(terms) = &plan.node else { return Ok(None) };
        let [Scalar::Unknown(function, args)] = &terms[..] else { return Ok(None) };
        let own = &self.model.functions[*function];
        if !own.is_volatile
            || !own.terms.is_empty()
            || !own.rejects.is_empty()
            || own.role != Role::Condition
            || self.model.may(args, |it| it.is_volatile)
        {
            return Ok(None);
        }
        let input = self.plan(plan.inputs[0])?;
        let row = self.row(&[input]);
        let args = self.arguments(*function, args, &row);
        let [is_free, holds] = self.volatile_tests(*function, &args);
        let is_fixed = self.graph.call(Func::IsNotTrue, [is_free]);
        let conditions = [self.graph.and([is_fixed, holds]), self.graph.or([is_free, holds])];
        Ok(Some(conditions.map(|condition| self.graph.add(Filter::new(condition), &[input]))))
    }

    /// Whether a volatile condition can be both TRUE and not on a row, and if not, which it is.
    fn volatile_tests(&mut self, function: usize, args: &[Expr]) -> [Expr; 2] {
        ["is_free", "holds"].map(|name| self.apply(&format!("{name}{function}"), TRUTH, args))
    }

    fn scalars(&mut self, scalars: &[Scalar], row: &[Expr]) -> Vec<Expr> {
        scalars.iter().map(|scalar| self.scalar(scalar, row)).collect()
    }

    fn arguments(&mut self, function: usize, args: &[Scalar], row: &[Expr]) -> Vec<Expr> {
        let ignored = &self.model.functions[function].ignored;
        let read = args.iter().enumerate().filter(|(at, _)| !ignored.contains(at));
        read.map(|(_, arg)| self.scalar(arg, row)).collect()
    }

    fn scalar(&mut self, scalar: &Scalar, row: &[Expr]) -> Expr {
        match scalar {
            Scalar::Columns(layout) => row[layout.len() - 1],
            Scalar::Nulls(_) | Scalar::Literal(Value::Null) => self.graph.null(BLOCK),
            Scalar::Literal(Value::Bool(truth)) => self.graph.boolean(*truth),
            Scalar::Literal(value)
                if row.is_empty()
                    && let Some(count) = value.as_i64() =>
            {
                self.graph.integer(count)
            }
            Scalar::Literal(value) => self.apply(&format!("{value:?}"), BLOCK, &[]),
            Scalar::Count(number) => self.graph.parameter(*number, BLOCK),
            Scalar::Conjuncts(inner) | Scalar::Simplified(inner) => self.scalar(inner, row),
            Scalar::Call(func, args) => {
                let args = self.scalars(args, row);
                self.call(*func, &args)
            }
            Scalar::Unknown(function, args) => self.function(*function, args, row),
        }
    }

    /// A call of an unknown function, with all that has been learnt of that.
    fn function(&mut self, id: usize, args: &[Scalar], row: &[Expr]) -> Expr {
        let own = &self.model.functions[id];
        let mut terms = own.terms.iter().map(|&term| self.function(term, args, row)).collect_vec();
        if let Role::KeysEqual(left) = own.role {
            let args = self.scalars(args, row);
            let pair = [self.keys(id, 0, &args[..left]), self.keys(id, 1, &args[left..])];
            // Where they differ, the condition may be FALSE or UNKNOWN.
            let ways = [self.graph.call(Func::IsNotDistinctFrom, pair), self.graph.null(TRUTH)];
            terms.push(self.call(Func::Or, &ways));
        } else if terms.is_empty() {
            let args = self.arguments(id, args, row);
            terms.push(self.unknown_call(id, args));
        }
        for set in &own.rejects {
            let mut ways = vec![self.graph.null(TRUTH)];
            for &at in set {
                let block = self.scalar(&args[at], row);
                ways.push(self.call(Func::IsNotNull, &[block]));
            }
            terms.push(self.call(Func::Or, &ways));
        }
        self.call(Func::And, &terms)
    }

    fn unknown_call(&mut self, id: usize, mut args: Vec<Expr>) -> Expr {
        let function = &self.model.functions[id];
        let is_condition = matches!(function.role, Role::Condition | Role::Terms(_));
        let (name, ty) = (format!("f{id}"), if is_condition { TRUTH } else { BLOCK });
        if !function.is_volatile {
            return self.apply(&name, ty, &args);
        }
        let [is_free, holds] = self.volatile_tests(id, &args);
        let repeats_draws = args.iter().any(|&arg| self.graph.is_volatile(arg));
        // The bound only tells one function's draws from another's.
        let bound = self.graph.integer(id as i64);
        args.push(self.graph.call(Func::RandInteger, [bound]));
        let drawn = self.apply(&name, ty, &args);
        if !is_condition || repeats_draws {
            return drawn;
        }
        let (yes, unknown) = (self.graph.boolean(true), self.graph.null(TRUTH));
        let not_true = self.graph.typed_call(Func::And, TRUTH, [drawn, unknown]);
        self.graph.typed_call(Func::Case, TRUTH, [is_free, drawn, holds, yes, not_true])
    }

    /// Logic has its meaning. Of a comparison of unknown types, only the laws are known that hold
    /// of ROW values too.
    fn call(&mut self, func: Func, args: &[Expr]) -> Expr {
        use Func::*;
        match (func, args) {
            (And | Or, []) => self.graph.boolean(func == And),
            (And | Or, &[only]) => only,
            (
                And | Or | Not | IsTrue | IsNotTrue | IsFalse | IsNotFalse | IsNull | IsNotNull,
                _,
            ) => self.graph.typed_call(func, TRUTH, args),
            (Ne | Ge, _) => {
                let opposite = self.call(if func == Ne { Eq } else { Lt }, args);
                self.call(Not, &[opposite])
            }
            (Gt | Le, &[a, b]) => self.call(if func == Gt { Lt } else { Ge }, &[b, a]),
            (Eq | Lt, &[a, b]) => {
                let strict =
                    native::operator(&self.graph, self.graph.func_name(func), Traits::STRICT);
                let [straight, swapped] =
                    [[a, b], [b, a]].map(|it| self.graph.typed_call(strict, TRUTH, it));
                let is_symmetric = func == Eq && !self.graph.is_volatile(straight);
                if is_symmetric { self.call(And, &[straight, swapped]) } else { straight }
            }
            _ => self.apply(&format!("{func:?}"), BLOCK, args),
        }
    }
}
