//! Generating scalar expressions and sub-queries.

use itertools::Itertools;

use super::Maker;
use crate::plan::{
    AggCall, AggFunc, Aggregate, BigDecimal, Columns, Expr, Func, Project, Rel, SubQueryKind, Type,
    TypeKind, Value,
};
use crate::simplify;

/// The types of columns that are made from nothing, as often as they should come.
pub(super) const PLAIN_TYPES: &[Type] =
    &[Type::INTEGER, Type::INTEGER, Type::INTEGER, Type::BIGINT, Type::BOOLEAN];

const COMPARISONS: &[Func] =
    &[Func::Eq, Func::Eq, Func::Eq, Func::Ne, Func::Lt, Func::Le, Func::Gt, Func::Ge];

impl Maker<'_> {
    pub(super) fn has_literals(&self, ty: Type) -> bool {
        matches!(ty.kind, TypeKind::Boolean | TypeKind::Date)
            || ty.kind.is_numeric()
            || ty.kind.is_character()
    }

    pub(super) fn array_type(&mut self) -> Type {
        self.graph.type_table_mut().collection(TypeKind::Array, Type::INTEGER)
    }

    /// A literal from a few small values, so that they often meet; NULL if the type has none.
    pub(super) fn literal(&mut self, ty: Type) -> Expr {
        let number = self.pick(&[0, 0, 1, 1, 2, 3]);
        let value = match ty.kind {
            TypeKind::Boolean => Value::Bool(number > 0),
            TypeKind::Date => Value::Date(jiff::civil::date(2020, 1, 1 + number)),
            kind if kind.is_exact() => {
                Value::Exact(BigDecimal::from(number).with_scale(ty.scale().unwrap_or(0).into()))
            }
            kind if kind.is_approximate() => Value::Double(number.into()),
            TypeKind::Varchar if ty.precision() != Some(1) => {
                Value::String(self.pick(&["a", "a", "b", "b", "ab", "", "A", "a%"]).into())
            }
            kind if kind.is_character() => {
                Value::String("a".repeat(ty.precision().unwrap_or(1) as usize).into())
            }
            _ => return self.graph.null(ty),
        };
        self.graph.literal(value, ty.with_nullable(false))
    }

    pub(super) fn some_type(&mut self, columns: &[Type]) -> Type {
        self.rng.choice(columns).copied().unwrap_or(Type::INTEGER)
    }

    pub(super) fn any_column(&mut self, columns: &[Type]) -> Expr {
        if columns.is_empty() {
            return self.literal(Type::INTEGER);
        }
        let column =
            if self.chance(self.style.first_columns) { 0 } else { self.rng.usize(..columns.len()) };
        self.graph.column(column, columns[column])
    }

    /// A field of the innermost outer row, or now and then of another.
    pub(super) fn outer_field(&mut self, ty: Type) -> Option<Expr> {
        let outwards = usize::from(self.outer.len() > 1 && self.chance(20));
        let row = *self.outer.iter().nth_back(outwards)?;
        let fields = self.graph.type_table().fields(self.graph.ty(row))?;
        let fitting = fields.iter().positions(|field| field.ty.equals_sans_nullability(ty));
        let field = self.rng.choice(fitting.collect_vec())?;
        Some(self.graph.field(row, field))
    }

    /// A flat AND or OR, which is otherwise not simplified.
    pub(super) fn connect(&mut self, func: Func, terms: Vec<Expr>) -> Expr {
        let parts = |term| {
            if self.graph.func(term) == Some(func) {
                self.graph.args(term).to_vec()
            } else {
                vec![term]
            }
        };
        match terms[..] {
            [] => self.graph.boolean(func == Func::And),
            [only] => only,
            _ => self.graph.call(func, terms.into_iter().flat_map(parts).collect_vec()),
        }
    }

    /// One column of a projection.
    pub(super) fn output(&mut self, columns: &[Type], wanted: Option<Type>) -> Expr {
        if wanted.is_none() && self.chance(self.style.windows) {
            return self.over(columns);
        }
        if wanted.is_none() && self.chance(self.style.filtered_calls) {
            let condition = self.comparison(columns, 0);
            return self.graph.call(Func::IsTrue, [condition]);
        }
        if wanted.is_none()
            && self.risks(self.style.reordering_casts)
            && let Some(cast) = self.reordering_cast(columns)
        {
            return cast;
        }
        let computed =
            self.chance(self.style.computed.max(self.style.sub_queries).max(self.style.volatile));
        let ty = wanted.unwrap_or_else(|| match computed && self.chance(20) {
            true => Type::BOOLEAN,
            false => self.pick(columns),
        });
        self.value(columns, ty, if computed { self.style.scalar_depth.max(1) } else { 0 })
    }

    fn leaf(&mut self, columns: &[Type], ty: Type) -> Expr {
        if self.chance(self.style.constants) && self.has_literals(ty) {
            return if self.chance(15) { self.graph.null(ty) } else { self.literal(ty) };
        }
        if self.chance(15)
            && let Some(field) = self.outer_field(ty)
        {
            return field;
        }
        let fitting =
            columns.iter().positions(|column| column.equals_sans_nullability(ty)).collect_vec();
        let first = fitting.first().copied().filter(|_| self.chance(self.style.first_columns / 2));
        match first.or_else(|| self.rng.choice(fitting)) {
            Some(column) => self.graph.column(column, columns[column]),
            None if ty == self.array_type() => {
                let items = [0, 1].map(|_| self.literal(Type::INTEGER));
                self.outer_field(ty)
                    .unwrap_or_else(|| self.graph.typed_call(Func::Array, ty, items))
            }
            None => self.literal(ty),
        }
    }

    /// An expression of type `ty`, nullable or not.
    pub(super) fn value(&mut self, columns: &[Type], ty: Type, depth: usize) -> Expr {
        let odds = self.style.divisions / if self.divisors.is_empty() { 6 } else { 1 };
        if ty.kind == TypeKind::Integer
            && self.risks(odds)
            && let Some(division) = self.division(columns)
        {
            return division;
        }
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(columns, ty) };
        let expr = match ty.kind {
            _ if self.chance(self.style.cases) => {
                let (condition, then) =
                    (self.condition(columns, depth), self.value(columns, ty, depth));
                let otherwise =
                    if self.chance(40) { self.graph.null(ty) } else { self.value(columns, ty, 0) };
                self.graph.call(Func::Case, [condition, then, otherwise])
            }
            TypeKind::Boolean => self.condition(columns, depth),
            _ if self.wants_sub_query() => self.scalar_sub_query(ty),
            TypeKind::Integer if self.wants_volatile() => {
                let bound = self.graph.integer(2);
                self.graph.call(Func::RandInteger, [bound])
            }
            _ if self.chance(12) => {
                let args = [self.value(columns, ty, depth), self.operand(columns, ty, 0)];
                self.graph.call(Func::Coalesce, args)
            }
            kind if kind.is_numeric() => self.arithmetic(columns, ty, depth),
            TypeKind::Varchar => {
                let (func, arg) =
                    (self.pick(&[Func::Upper, Func::Lower]), self.value(columns, ty, depth));
                self.graph.call(func, [arg])
            }
            _ => self.leaf(columns, ty),
        };
        let own = self.graph.ty(expr);
        if own.equals_sans_nullability(ty) {
            return expr;
        }
        self.graph.typed_call(Func::Cast, ty.with_nullable(own.nullable), [expr])
    }

    /// The second argument of a call, which is often a literal.
    fn operand(&mut self, columns: &[Type], ty: Type, depth: usize) -> Expr {
        if self.chance(55) { self.literal(ty) } else { self.value(columns, ty, depth) }
    }

    fn arithmetic(&mut self, columns: &[Type], ty: Type, depth: usize) -> Expr {
        use Func::*;
        let first = self.value(columns, ty, depth);
        match self.pick(&[Add, Add, Subtract, Multiply, Multiply, Divide, Negate, Abs, Cast]) {
            Divide if ty.kind.is_integer() => {
                let (func, two) = (self.pick(&[Divide, Mod]), self.graph.integer(2));
                self.graph.call(func, [first, two])
            }
            func @ (Add | Subtract | Multiply) => {
                let second =
                    self.operand(columns, if func == Multiply { Type::INTEGER } else { ty }, 0);
                self.graph.call(func, [first, second])
            }
            func @ (Negate | Abs) => self.graph.call(func, [first]),
            _ => {
                let other = if ty.kind == TypeKind::Integer { Type::BIGINT } else { Type::INTEGER };
                self.value(columns, other, 0)
            }
        }
    }

    fn wants_volatile(&mut self) -> bool {
        self.chooses && self.nesting == 0 && self.chance(self.style.volatile)
    }

    fn wants_sub_query(&mut self) -> bool {
        self.nesting < 2 && self.chance(self.style.sub_queries >> (2 * self.nesting))
    }

    pub(super) fn condition(&mut self, columns: &[Type], depth: usize) -> Expr {
        use Func::*;
        if self.wants_sub_query() {
            return self.test_of_sub_query(columns);
        }
        if self.wants_volatile() {
            let args =
                [self.graph.call(Rand, []), self.graph.literal(Value::Double(0.5), Type::DOUBLE)];
            return self.graph.call(Lt, args);
        }
        if self.chance(self.style.constants / 3 + 2) {
            return if self.chance(40) {
                self.graph.null(Type::BOOLEAN)
            } else {
                self.literal(Type::BOOLEAN)
            };
        }
        let Some(depth) = depth.checked_sub(1) else { return self.comparison(columns, 0) };
        match self.pick(&[And, Or, Or, Not, IsTrue, Eq, Eq, Eq]) {
            func @ (And | Or) => {
                let terms = (0..2).map(|_| self.condition(columns, depth)).collect();
                self.connect(func, terms)
            }
            Eq => self.comparison(columns, depth + 1),
            func => {
                let func = if func == Not {
                    Not
                } else {
                    self.pick(&[IsTrue, IsNotTrue, IsFalse, IsNotFalse, IsNull])
                };
                let arg = self.condition(columns, depth);
                self.graph.call(func, [arg])
            }
        }
    }

    fn comparison(&mut self, columns: &[Type], depth: usize) -> Expr {
        let ty = self.some_type(columns);
        let first = self.value(columns, ty, depth.min(1));
        if self.chance(30)
            && self.has_literals(ty)
            && let Some(field) = self.outer_field(ty)
        {
            let func = self.pick(COMPARISONS);
            return self.graph.call(func, [first, field]);
        }
        match if self.chance(self.style.null_tests) { 0 } else { self.rng.u8(..20) } {
            0..=9 if ty.kind == TypeKind::Boolean && self.graph.func(first) != Some(Func::Cast) => {
                first
            }
            roll if roll <= 2 || !self.has_literals(ty) => {
                let func = self.pick(&[Func::IsNull, Func::IsNotNull]);
                self.graph.call(func, [first])
            }
            3 | 4 if ty.kind == TypeKind::Varchar => {
                let pattern = Value::String(self.pick(&["a%", "%b", "_%"]).into());
                let pattern =
                    self.graph.literal(pattern, Type::new(TypeKind::Char).with_precision(2));
                self.graph.call(Func::Like, [first, pattern])
            }
            3 if ty.kind.is_integer() => {
                let values = [0, 1].map(|_| self.literal(ty));
                simplify::in_list(&mut self.graph, first, &values)
            }
            4 => {
                let (func, second) = (
                    self.pick(&[Func::IsNotDistinctFrom, Func::IsDistinctFrom]),
                    self.operand(columns, ty, 0),
                );
                self.graph.call(func, [first, second])
            }
            _ => {
                let (func, second) = (self.pick(COMPARISONS), self.operand(columns, ty, 0));
                self.graph.call(func, [first, second])
            }
        }
    }

    /// The plan of a sub-query, with these column types.
    fn nested(&mut self, types: &[Type]) -> Rel {
        let (own_row, chooses) = (self.own_row.take(), std::mem::take(&mut self.chooses));
        let divisors = std::mem::take(&mut self.divisors);
        let correlated = own_row.filter(|_| self.chance(60));
        self.outer.extend(correlated);
        self.nesting += 1;
        let depth = self.pick(&[0, 0, 1]);
        let mut plan = self.free(depth, None, false);
        if correlated.is_some() {
            plan = self.correlated(plan);
        }
        let columns = self.graph.types(plan).to_vec();
        let exprs = types.iter().map(|&ty| self.value(&columns, ty, 0)).collect_vec();
        self.nesting -= 1;
        self.outer.truncate(self.outer.len() - usize::from(correlated.is_some()));
        (self.own_row, self.chooses, self.divisors) = (own_row, chooses, divisors);
        if types.is_empty() {
            plan
        } else {
            self.graph.add(Project::new(exprs, self.names(types.len())), &[plan])
        }
    }

    fn scalar_sub_query(&mut self, ty: Type) -> Expr {
        let input = self.nested(&[ty]);
        let (columns, none) = (self.graph.types(input).to_vec(), Columns::new());
        let chooses = std::mem::take(&mut self.chooses);
        let mut call = self.aggregate_call(&columns, &none, std::slice::from_ref(&none));
        self.chooses = chooses;
        if !ty.kind.is_numeric() {
            call = AggCall::new(AggFunc::Max, [0], columns[0].with_nullable(true));
        }
        let plan = self.graph.add(Aggregate::new(none, [call]), &[input]);
        self.graph.sub_query(SubQueryKind::Scalar, &[], plan)
    }

    /// A sub-query of the given kind, which if it is a scalar one has a type like `ty`.
    pub(super) fn sub_query(&mut self, kind: SubQueryKind, columns: &[Type], ty: Type) -> Expr {
        match kind {
            SubQueryKind::Scalar => self.scalar_sub_query(ty),
            _ => self.comparing_sub_query(kind, (kind == SubQueryKind::In).into(), columns),
        }
    }

    fn comparing_sub_query(&mut self, kind: SubQueryKind, count: usize, columns: &[Type]) -> Expr {
        let args = (0..count).map(|_| self.any_column(columns)).collect_vec();
        let plan = self.nested(&args.iter().map(|&arg| self.graph.ty(arg)).collect_vec());
        self.graph.sub_query(kind, &args, plan)
    }

    fn test_of_sub_query(&mut self, columns: &[Type]) -> Expr {
        use SubQueryKind::*;
        let comparison = self.pick(&COMPARISONS[3..]);
        let (kind, count) = self.pick(&[
            (Exists, 0),
            (Exists, 0),
            (In, 1),
            (In, 1),
            (In, 2),
            (Some(comparison), 1),
        ]);
        let test = self.comparing_sub_query(kind, count, columns);
        if self.chance(35) { self.graph.call(Func::Not, [test]) } else { test }
    }
}
