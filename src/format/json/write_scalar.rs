//! Writing scalars, literals and types as JSON.

use std::ops::Bound;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::DateTime;
use serde_json::json;

use super::names::{self, DIRECTIONS, EXCLUSIONS, Identity, NULL_AS, NULLS, RANGES, name_of};
use super::read_value::EPOCH;
use super::write::Writer;
use crate::Result;
use crate::plan::{
    AggFunc, BigDecimal, Exclusion, Expr, Frame, FrameBound, Func, Over, Sarg, Scalar, Type,
    TypeDetail, TypeKind, Value, WindowCall, print,
};
use crate::util::deep;

impl Writer<'_> {
    pub fn scalars(&mut self, exprs: &[Expr]) -> Result<()> {
        self.array(exprs.iter().copied(), Self::scalar)
    }

    /// A scalar, or in a Calc a reference to its step.
    pub fn scalar(&mut self, expr: Expr) -> Result<()> {
        let graph = self.graph;
        let step = (self.line.steps.as_ref()).and_then(|steps| {
            graph.as_column(expr).or_else(|| steps.get(&graph.normal(expr)).copied())
        });
        self.object(|this| match step {
            Some(step) => {
                this.input(step, "t")?;
                this.key("type").ty(graph.ty(expr))
            }
            None => {
                this.ensure_room(
                    graph.size(expr).saturating_mul(r#"{"input": 0, "name": "$0"}"#.len()),
                )?;
                deep(|| this.entries(expr))
            }
        })
    }

    pub fn input(&mut self, index: usize, mark: &str) -> Result<()> {
        self.key("input").raw(index)?;
        self.key("name").raw(format_args!("\"${mark}{index}\""))
    }

    /// The entries of a scalar's object.
    pub fn entries(&mut self, expr: Expr) -> Result<()> {
        let (graph, ty) = (self.graph, self.graph.ty(expr));
        match graph.scalar(expr) {
            Scalar::Column(index) => {
                self.input(index, "")?;
                let is_implied = self.line.types.get(index) == Some(&ty);
                return if is_implied { Ok(()) } else { self.key("refType").ty(ty) };
            }
            Scalar::Field(of, index) => {
                let fields = graph.type_table().fields(graph.ty(of)).unwrap_or_default();
                self.key("field").string(fields.get(index).map_or("", |field| &field.name))?;
                return self.key("expr").scalar(of);
            }
            Scalar::Lambda(parameters, body) => {
                let steps = self.line.steps.take();
                self.key("op").string("lambda")?;
                self.key("parameters").scalars(&parameters)?;
                self.key("expression").scalar(body)?;
                self.line.steps = steps;
                return Ok(());
            }
            Scalar::Over(over) => return self.over(&over),
            Scalar::Literal(value) => self.literal(&value, ty)?,
            Scalar::Parameter(index) => self.key("dynamicParam").raw(index)?,
            Scalar::Variable(variable) => self.key("correl").raw(format_args!("\"{variable}\""))?,
            Scalar::Call(func, args) => {
                match func {
                    Func::Native(native) => self.key("op").native(native)?,
                    _ => self.key("op").function(graph.func_name(func), names::function(func))?,
                }
                self.key("operands").scalars(&args)?;
                if let Func::Named(name) = func {
                    let declared = graph.catalog().function(graph.text(name));
                    self.key("deterministic").raw(declared.is_none_or(|f| f.deterministic))?;
                }
            }
            Scalar::SubQuery(query) => {
                self.key("op").function(&query.kind.name(), names::sub_query(query.kind))?;
                self.key("operands").scalars(&query.args)?;
                let id = self.operator(query.plan)?;
                self.key("rel").raw(format_args!("\"{id}\""))?;
            }
            Scalar::LambdaParameter(index, name) => {
                self.key("index").raw(index)?;
                self.key("name").string(graph.text(name))?;
            }
            Scalar::InputField(input, field) => {
                self.key("node").raw(input)?;
                self.key("index").raw(field)?;
                self.key("name").raw(format_args!("\"${field}\""))?;
            }
        }
        self.key("type").ty(ty)
    }

    fn function(&mut self, name: &str, (kind, syntax): Identity) -> Result<()> {
        self.object(|this| {
            this.key("name").string(name)?;
            this.key("kind").raw(format_args!("\"{kind}\""))?;
            this.key("syntax").raw(format_args!("\"{syntax}\""))
        })
    }

    pub fn aggregate_function(&mut self, func: AggFunc) -> Result<()> {
        match func {
            AggFunc::Native(native) => self.native(native),
            _ => self.function(self.graph.agg_func_name(func), names::aggregate(func)),
        }
    }

    /// The entries of a window function, without its window.
    pub fn window_call(&mut self, call: &WindowCall) -> Result<()> {
        self.key("op").aggregate_function(call.func)?;
        self.key("operands").scalars(&call.args)?;
        self.key("type").ty(call.ty)?;
        self.key("distinct").raw(call.distinct)?;
        self.flag("ignoreNulls", call.ignore_nulls)
    }

    fn over(&mut self, over: &Over) -> Result<()> {
        self.window_call(&over.call)?;
        self.key("window").object(|this| {
            if !over.partition.is_empty() {
                this.key("partition").scalars(&over.partition)?;
            }
            if !over.order.is_empty() {
                this.key("order").array(over.order.iter().enumerate(), |this, (index, key)| {
                    this.object(|this| {
                        this.key("expr").scalar(key.key)?;
                        this.key("direction").string(name_of(key.direction, DIRECTIONS))?;
                        this.key("null-direction").string(name_of(key.nulls, NULLS))?;
                        if over.stated_nulls.contains(index) {
                            return this.key("implicitNulls").raw(false);
                        }
                        this.flag("implicitNulls", key.nulls == key.direction.default_nulls())
                    })
                })?;
            }
            this.frame(&over.frame)
        })
    }

    pub fn frame(&mut self, frame: &Frame) -> Result<()> {
        let keys =
            if frame.rows { ["rows-lower", "rows-upper"] } else { ["range-lower", "range-upper"] };
        for (key, bound) in keys.into_iter().zip([frame.lower, frame.upper]) {
            let (name, offset) = match bound {
                FrameBound::UnboundedPreceding => ("UNBOUNDED_PRECEDING", None),
                FrameBound::Preceding(offset) => ("PRECEDING", Some(offset)),
                FrameBound::CurrentRow => ("CURRENT_ROW", None),
                FrameBound::Following(offset) => ("FOLLOWING", Some(offset)),
                FrameBound::UnboundedFollowing => ("UNBOUNDED_FOLLOWING", None),
            };
            self.key(key).object(|this| {
                this.key("type").string(name)?;
                offset.map_or(Ok(()), |offset| this.key("offset").scalar(offset))
            })?;
        }
        if frame.exclude == Exclusion::NoOthers {
            return Ok(());
        }
        self.key("exclude")
            .object(|this| this.key("type").string(name_of(frame.exclude, EXCLUSIONS)))
    }

    fn literal(&mut self, value: &Value, ty: Type) -> Result<()> {
        self.key("literal");
        match value {
            Value::Sarg(sarg) => self.sarg(sarg, ty)?,
            Value::Symbol(flag)
                if let Some([_, constant, class]) =
                    names::FLAGS.iter().find(|[text, ..]| *text == &**flag) =>
            {
                self.string(constant)?;
                self.key("class").string(&format!("org.apache.calcite.sql.{class}"))?;
            }
            Value::Binary(bytes) => {
                self.string(&bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())?
            }
            _ => self.raw(self.value_json(value))?,
        }
        let sample = match value {
            Value::Sarg(sarg) => sarg
                .spans()
                .iter()
                .find_map(|span| span.lower.value().or(span.upper.value()))
                .cloned(),
            _ => Some(value.clone()),
        };
        let Some(kind) = sample.as_ref().and_then(value_kind) else { return Ok(()) };
        self.flag("exact", ty.kind.is_approximate() && kind == TypeKind::Decimal)?;
        let is_real = ty.kind.is_exact() && kind == TypeKind::Double;
        if ty.kind.is_unknown() || ty.kind == TypeKind::Any || is_real {
            self.key("valueType").string(kind.name())?;
        }
        Ok(())
    }

    fn value_json(&self, value: &Value) -> String {
        let milliseconds = |moment: DateTime| {
            let nanoseconds = moment.duration_since(EPOCH).as_nanos();
            BigDecimal::new(nanoseconds.into(), 6).normalized().to_plain_string()
        };
        match value {
            Value::String(text) | Value::Symbol(text) => json!(**text).to_string(),
            Value::Double(number)
                if number.is_finite() && number.to_bits() != (-0f64).to_bits() =>
            {
                format!("{number:?}")
            }
            Value::Double(number) if *number == 0.0 => json!("-0.0").to_string(),
            Value::Double(_) => {
                json!(print::value_text(self.graph, value, Type::DOUBLE)).to_string()
            }
            Value::Date(date) => (date.duration_since(EPOCH.date()).as_hours() / 24).to_string(),
            Value::Time(time) => milliseconds(EPOCH.date().to_datetime(*time)),
            Value::Timestamp(moment) => milliseconds(*moment),
            _ => print::value_text(self.graph, value, Type::UNKNOWN),
        }
    }

    pub fn decimal(&mut self, number: &BigDecimal) -> Result<()> {
        self.raw(self.value_json(&Value::Exact(number.clone())))
    }

    fn sarg(&mut self, sarg: &Sarg, ty: Type) -> Result<()> {
        let end = |bound| match bound {
            Bound::Included(value) => Some((true, value)),
            Bound::Excluded(value) => Some((false, value)),
            Bound::Unbounded => None,
        };
        self.object(|this| {
            this.key("rangeSet").array(&sarg.ranges, |this, (lower, upper)| {
                let (lower, mut upper) = (end(lower.as_ref()), end(upper.as_ref()));
                let mut name = name_of((lower.map(|end| end.0), upper.map(|end| end.0)), RANGES);
                if name == "closed" && lower == upper {
                    (name, upper) = ("singleton", None);
                }
                let ends =
                    lower.into_iter().chain(upper).map(|(_, value)| this.endpoint(value, ty));
                let parts: Vec<_> = [name.to_owned()].into_iter().chain(ends).collect();
                this.array(&parts, |this, part| this.string(part))
            })?;
            this.key("nullAs").string(name_of(sarg.null_as, NULL_AS))
        })
    }

    /// The end of a range, as Jackson writes Calcite's Java object for it.
    fn endpoint(&self, value: &Value, ty: Type) -> String {
        let wrapped = |key| format!("{{\"{key}\":{}}}", self.value_json(value));
        match value {
            Value::String(text) => {
                let charset = print::shown_charset(self.graph, ty).unwrap_or("ISO-8859-1");
                let collation = json!({
                    "collationName": "ISO-8859-1$en_US$primary", "coercibility": "IMPLICIT", "locale": "en_US",
                });
                let string = json!({
                    "value": **text, "charsetName": charset, "collation": collation, "charset": charset, "valueBytes": null,
                });
                string.to_string()
            }
            Value::Binary(bytes) => json!(BASE64_STANDARD.encode(bytes)).to_string(),
            Value::Date(_) => wrapped("daysSinceEpoch"),
            Value::Time(_) => wrapped("millisOfDay"),
            Value::Timestamp(_) => wrapped("millisSinceEpoch"),
            _ => self.value_json(value),
        }
    }

    pub fn ty(&mut self, ty: Type) -> Result<()> {
        self.object(|this| this.type_entries(ty))
    }

    pub fn field(&mut self, name: &str, ty: Type) -> Result<()> {
        self.object(|this| {
            this.type_entries(ty)?;
            this.key("name").string(name)
        })
    }

    fn type_entries(&mut self, ty: Type) -> Result<()> {
        let (graph, kind) = (self.graph, ty.kind);
        let detail = graph.type_table().detail(ty);
        match detail {
            Some(TypeDetail::Fields(fields)) => {
                deep(|| {
                    self.key("fields").array(fields.iter(), |this, f| this.field(&f.name, f.ty))
                })?;
            }
            Some(TypeDetail::Spelling(spelling)) if kind.is_unknown() => {
                self.key("type").string(spelling)?
            }
            _ => self.key("type").raw(format_args!("\"{}\"", kind.name()))?,
        }
        self.key("nullable").raw(ty.nullable)?;
        self.engine_detail(ty)?;
        self.flag("moreColumns", kind == TypeKind::UnknownColumns)?;
        match detail {
            Some(&TypeDetail::Element(element)) => deep(|| self.key("component").ty(element))?,
            Some(&TypeDetail::Entry(key, value)) => deep(|| {
                self.key("key").ty(key)?;
                self.key("value").ty(value)
            })?,
            _ => {}
        }
        if kind.is_interval() {
            return self.interval_entries(ty);
        }
        let is_string = kind.is_character() || kind.is_binary();
        if let Some(precision) = ty.precision().or(is_string.then_some(-1)) {
            self.key("precision").raw(precision)?;
        }
        ty.scale().map_or(Ok(()), |scale| self.key("scale").raw(scale))?;
        print::shown_charset(graph, ty)
            .map_or(Ok(()), |charset| self.key("charset").string(charset))
    }

    fn interval_entries(&mut self, ty: Type) -> Result<()> {
        if !ty.kind.is_month_interval() {
            self.key("precision").raw(ty.precision().unwrap_or(2))?;
            self.key("scale").raw(ty.scale().unwrap_or(6))?;
        }
        if ty.with_nullable(false) == Type::new(ty.kind) {
            return Ok(());
        }
        let text = self.graph.type_text(ty.with_nullable(true));
        self.key("qualifier").string(text.trim_start_matches("INTERVAL "))
    }
}

/// A kind of type whose literals hold such a value.
fn value_kind(value: &Value) -> Option<TypeKind> {
    Some(match value {
        Value::Bool(_) => TypeKind::Boolean,
        Value::Exact(_) => TypeKind::Decimal,
        Value::Double(_) => TypeKind::Double,
        Value::String(_) => TypeKind::Varchar,
        Value::Binary(_) => TypeKind::Varbinary,
        Value::Date(_) => TypeKind::Date,
        Value::Time(_) => TypeKind::Time,
        Value::Timestamp(_) => TypeKind::Timestamp,
        Value::Interval(_) => TypeKind::IntervalSecond,
        Value::Symbol(_) => TypeKind::Symbol,
        Value::Null | Value::Sarg(_) => return None,
    })
}
