//! The choices that SQL leaves to an engine, such as which of two tied rows a LIMIT keeps.

/// One way to make every choice of a run. Stepping through them gives every allowed result.
#[derive(Debug, Default)]
pub(crate) struct Choices {
    /// For each choice so far, the option taken and the number of options.
    path: Vec<(usize, usize)>,
    next: usize,
}

impl Choices {
    /// A number below `options`. The first way always gives 0.
    pub fn pick(&mut self, options: usize) -> usize {
        if options < 2 {
            return 0;
        }
        if self.next == self.path.len() {
            self.path.push((0, options));
        }
        self.next += 1;
        self.path[self.next - 1].0
    }

    /// Moves to the next way, if there is one.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((taken, options)) = self.path.pop() {
            if taken + 1 < options {
                self.path.push((taken + 1, options));
                return true;
            }
        }
        false
    }

    /// Puts `items` in any order. Swapping two with equal keys is no other order.
    pub fn permute<T, K: PartialEq>(&mut self, items: &mut [T], key: impl Fn(&T) -> K) {
        for start in 0..items.len() {
            let is_first = |&at: &usize| (start..at).all(|i| key(&items[i]) != key(&items[at]));
            let options: Vec<_> = (start..items.len()).filter(is_first).collect();
            items[start..=options[self.pick(options.len())]].rotate_right(1);
        }
    }

    /// Any `count` of the items.
    pub fn subset<T: PartialEq>(&mut self, items: Vec<T>, count: usize) -> Vec<T> {
        let (mut taken, mut rest) = (Vec::new(), items);
        while taken.len() < count && !rest.is_empty() {
            let mut alike = vec![rest.remove(0)];
            let others: Vec<_> = rest.extract_if(.., |item| *item == alike[0]).collect();
            alike.extend(others);
            let most = alike.len().min(count - taken.len());
            let least = (count - taken.len()).saturating_sub(rest.len()).min(most);
            alike.truncate(most - self.pick(most - least + 1));
            taken.extend(alike);
        }
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every<T>(mut run: impl FnMut(&mut Choices) -> T) -> Vec<T> {
        let mut choices = Choices::default();
        let mut results = vec![run(&mut choices)];
        while choices.advance() {
            results.push(run(&mut choices));
        }
        results
    }

    #[test]
    fn each_order_and_each_subset_comes_once() {
        let orders = every(|choices| {
            let mut items = [1, 2, 1];
            choices.permute(&mut items, |&item| item);
            items
        });
        assert_eq!(orders, [[1, 2, 1], [1, 1, 2], [2, 1, 1]]);
        let subsets = every(|choices| choices.subset(vec![1, 2, 1, 3], 2));
        assert_eq!(subsets, [[1, 1], [1, 2], [1, 3], [2, 3]]);
    }
}
