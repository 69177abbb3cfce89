//! The places where hepegg departs from Calcite on purpose.

use crate::plan::Graph;

/// One way in which Calcite gives a wrong result and hepegg does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Correction {
    /// What Calcite does, worded to follow "Calcite".
    pub fault: &'static str,
}

impl Graph {
    /// Notes that what is being built is not what Calcite would build, because Calcite has `fault`.
    pub(crate) fn corrects(&mut self, fault: &'static str) {
        let made = &mut self.memos().corrections;
        if !made.contains(&fault) {
            made.push(fault);
        }
    }

    #[inline]
    pub(crate) fn corrects_if(&mut self, departs: bool, fault: &'static str) {
        if departs {
            self.corrects(fault);
        }
    }

    /// The corrections noted since this was last asked.
    pub(crate) fn take_corrections(&mut self) -> Vec<Correction> {
        self.memos().corrections.drain(..).map(|fault| Correction { fault }).collect()
    }
}
