//! The terms for operators, from the table of operators: the fields that an operator's constructor
//! takes, and then its inputs.

use egg::Id;
use itertools::Itertools;

use super::codec::{Reader, Scope, Writer};
use super::part::{Part, check_extras, read_extra, write_extra};
use super::{Head, Term};
use crate::plan::*;
use crate::util::deep;
use crate::{Error, Result};

fn is_shown<T: Part>(_: &T) -> bool {
    T::IS_SHOWN
}

macro_rules! derive_terms {
    ($(
        $(#[$doc:meta])* $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty),*
            $(; $($(#[$extra_doc:meta])* $extra:ident: $extra_ty:ty),*)?
        }
        $($key:ident $values:tt)*;
    )*) => {
        /// The usual attributes of `op`, and its details.
        fn write_fields(op: &Op, to: &mut Writer<'_>) -> (Vec<Id>, Vec<Option<Id>>) {
            match op {
                $(Op::$name(op) => (
                    [$(is_shown(&op.$field).then(|| op.$field.write(to))),*].into_iter().flatten().collect(),
                    vec![$($(write_extra(to, stringify!($extra), &op.$extra)),*)?],
                ),)*
                Op::Custom(custom) => (vec![to.custom(custom)], Vec::new()),
                Op::Declared => (vec![to.form("declared", [])], Vec::new()),
            }
        }

        /// The names of the usual attributes of `op`, and of its details.
        fn field_names(op: &Op) -> (Vec<&'static str>, &'static [&'static str]) {
            match op {
                $(Op::$name(op) => (
                    [$(is_shown(&op.$field).then_some(stringify!($field))),*].into_iter().flatten().collect(),
                    &[$($(stringify!($extra)),*)?],
                ),)*
                Op::Custom(_) | Op::Declared => (Vec::new(), &[]),
            }
        }

        fn read_fields(op: &mut Op, from: &mut Reader<'_>, usual: &[Id], details: &[Id]) -> Result<()> {
            let mut usual = usual.iter();
            match op {
                $(Op::$name(op) => {
                    $(if let Some(&id) = is_shown(&op.$field).then(|| usual.next()).flatten() {
                        op.$field = Part::read(from, id)?;
                    })*
                    $($(op.$extra = read_extra(from, stringify!($extra), details)?;)*)?
                })*
                Op::Custom(_) | Op::Declared => {}
            }
            Ok(())
        }
    };
}

with_operators!(derive_terms);

impl Term {
    /// An operator's inputs, which are its last children. Any other term has none.
    pub fn inputs(&self) -> &[Id] {
        let Some(kind) = self.kind() else { return &[] };
        let is_detailed = matches!(self.head, Head::Detailed(_));
        let attributes = usize::from(is_detailed) + field_names(&Op::blank(kind)).0.len();
        self.children.get(attributes..).unwrap_or_default()
    }
}

impl Writer<'_> {
    pub(super) fn plan(&mut self, rel: Rel) -> Id {
        if let Some(&done) = self.plans.get(&rel.stripped()) {
            return done;
        }
        let (op, inputs) = (self.graph.op(rel), self.graph.inputs(rel).to_vec());
        let written: Vec<_> = inputs.iter().map(|&input| deep(|| self.plan(input))).collect();
        let scope = Scope { types: self.graph.input_types(op.kind(), &inputs), ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, scope);
        let (mut children, mut details) = write_fields(&op, self);
        self.scope = outer;

        let class = self.graph.class(rel).cloned();
        details.push(write_extra(self, "class", &class.as_ref().map(|it| it.name().to_owned())));
        details.push(write_extra(self, "attributes", &self.graph.extras(rel).to_vec()));
        self.named.classes.extend(class);
        let details: Vec<_> = details.into_iter().flatten().collect();
        let head = if details.is_empty() {
            Head::Operator(op.kind())
        } else {
            children.insert(0, self.form("list", details));
            Head::Detailed(op.kind())
        };
        let id = self.add(head, children.into_iter().chain(written));
        self.plans.insert(rel.stripped(), id);
        id
    }

    fn custom(&mut self, custom: &Custom) -> Id {
        let keys = custom.attributes.iter().map(|(key, _)| key.to_string()).collect_vec();
        let values = custom.attributes.iter().map(|(_, value)| value.clone()).collect_vec();
        let fields = [keys.write(self), values.write(self)];
        let class = custom.definition.class().name().to_owned();
        self.named.customs.entry((class, keys)).or_insert_with(|| custom.clone());
        self.form("custom", fields)
    }
}

impl Reader<'_> {
    pub(super) fn plan(&mut self, id: Id) -> Result<Rel> {
        if let Some(done) = self.plans.get(&id) {
            return done.clone();
        }
        let node = self.node(id);
        let plan = deep(|| {
            node.kind().ok_or_else(|| self.expected("an operator", id))?;
            let inputs: Vec<_> = node.inputs().iter().map(|&it| self.plan(it)).try_collect()?;
            self.operator(node, &inputs)
        });
        self.plans.insert(id, plan.clone());
        plan
    }

    /// The operator that `node` is, over plans for its inputs.
    pub(super) fn operator(&mut self, node: &Term, inputs: &[Rel]) -> Result<Rel> {
        let kind = node.kind().unwrap_or(Kind::Other);
        let (details, usual) = match (&node.head, &*node.children) {
            (Head::Detailed(_), [details, usual @ ..]) => (self.form("list", *details)?, usual),
            (_, usual) => (&[][..], usual),
        };
        let (names, detail_names) = field_names(&Op::blank(kind));
        if usual.len() < names.len() {
            let names = names.join(", ");
            return Err(Error::input(format!("`{node}` takes {names}, and then its inputs")));
        }
        check_extras(self, details, &[detail_names, &["class", "attributes"]].concat())?;
        let class = read_extra::<Option<String>>(self, "class", details)?.map(|name| {
            let known =
                self.named.classes.iter().find(|it| (it.name(), it.kind()) == (&name, kind));
            known.cloned().unwrap_or_else(|| Class::new(&name, kind))
        });
        kind.check_inputs(&format!("`{node}`"), class.as_ref(), inputs.len())
            .map_err(Error::input)?;

        let scope = Scope { types: self.graph.input_types(kind, inputs), ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, scope);
        let op = self.op(kind, class.as_ref(), usual, details);
        self.scope = outer;
        let (op, extras) = (op?, read_extra(self, "attributes", details)?);
        let rel = self.graph.add_as(class, extras, op, inputs);
        self.graph.check(rel).map_err(|fault| Error::input(format!("in `{node}`, {fault}")))?;
        Ok(rel)
    }

    fn op(
        &mut self,
        kind: Kind,
        class: Option<&Class>,
        usual: &[Id],
        details: &[Id],
    ) -> Result<Op> {
        let first = self.node(usual[0]);
        match (kind, class, first.word(), &*first.children) {
            (Kind::Other, Some(_), Some("declared"), []) => Ok(Op::Declared),
            (Kind::Other, Some(class), Some("custom"), &[keys, values]) => {
                let key = (class.name().to_owned(), Vec::read(self, keys)?);
                let values = Vec::<Attribute>::read(self, values)?;
                let known = self.named.customs.get(&key).filter(|_| values.len() == key.1.len());
                let known = known.ok_or_else(|| self.expected("a known operator", usual[0]))?;
                let attributes = known.attributes.iter().map(|it| it.0).zip(values).collect();
                Ok(Custom::new(known.definition.clone(), attributes).into())
            }
            _ => {
                let mut op = Op::blank(kind);
                read_fields(&mut op, self, usual, details).map(|()| op)
            }
        }
    }
}
