//! Many short indexed lists in one vector, which avoids thousands of allocations at startup.

#[derive(Debug, Default)]
pub(crate) struct Groups<T> {
    /// The start offset in `items` of each group.
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Builds the groups from `(group index, item)` pairs, preserving item order within each group.
    pub(crate) fn new(entries: &[(u32, T)]) -> Self {
        // Counting sort: compute each group's end offset, then decrement it to the start offset.
        let mut starts = vec![0; entries.iter().map(|&(group, _)| group as usize + 2).max().unwrap_or(0)];
        entries.iter().for_each(|&(group, _)| starts[group as usize] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut items: Vec<T> = entries.iter().map(|&(_, item)| item).collect();
        for &(group, item) in entries.iter().rev() {
            starts[group as usize] -= 1;
            items[starts[group as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// `None` for an empty group.
    #[inline(always)]
    pub(crate) fn get(&self, group: usize) -> Option<&[T]> {
        let &[from, to] = self.starts.get(group..)?.first_chunk()?;
        (from < to).then(|| &self.items[from as usize..to as usize])
    }
}
