//! Word-level differences between two texts.

use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

const CONTEXT_WORDS: usize = 16;
/// Diff time is quadratic in length, so a longer range is reported as one replacement.
const MAX_WORDS: usize = 2000;
/// Keeps the time of a diff linear. Texts that need a longer search have little in common, and become one replacement.
const MAX_STEPS_PER_WORD: usize = 64;
const MAX_STEPS_PER_SERVER: usize = 1 << 24;
const MAX_SEGMENT_BYTES: usize = 256 << 10;
const MAX_BYTES_PER_SERVER: usize = 8 << 20;
/// The memory of a segment apart from its text. Not `size_of`, which would let the output differ between machines.
const SEGMENT_OVERHEAD_BYTES: usize = 64;

/// One segment of a word-level diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DiffSegment {
    /// Unchanged text. The middle of a long segment is replaced with an ellipsis.
    #[serde(rename = "same")]
    Unchanged(String),
    /// Text that is only in the old version.
    Removed(String),
    /// Text that is only in the new version.
    Added(String),
}

/// Computes the diffs of one server, within limits on their total time and size.
pub struct Differ {
    /// At 0, a changed range is reported as one replacement.
    remaining_steps: usize,
    /// At 0, a diff is empty.
    remaining_bytes: usize,
}

impl Default for Differ {
    fn default() -> Self {
        Self { remaining_steps: MAX_STEPS_PER_SERVER, remaining_bytes: MAX_BYTES_PER_SERVER }
    }
}

impl Differ {
    /// Returns the segments that transform `old` into `new`; empty once the size limit is reached.
    pub fn diff(&mut self, old: &str, new: &str) -> Vec<DiffSegment> {
        if self.remaining_bytes == 0 {
            return Vec::new();
        }
        let (prefix, old_rest) = old.split_at(count_common_bytes(Words(old), Words(new)));
        let new_rest = &new[prefix.len()..];
        let suffix_length = count_common_bytes(Words(old_rest).rev(), Words(new_rest).rev());
        let (removed, suffix) = old_rest.split_at(old_rest.len() - suffix_length);
        let added = &new_rest[..new_rest.len() - suffix_length];

        let mut segments = vec![create_context_segment(prefix, 0, CONTEXT_WORDS)];
        segments.extend(self.align_words(removed, added).unwrap_or_else(|| create_replacement(removed, added).into()));
        segments.push(create_context_segment(suffix, CONTEXT_WORDS, 0));
        segments.retain(|segment| !segment.text().is_empty());
        let byte_count = segments.iter().map(|segment| segment.text().len() + SEGMENT_OVERHEAD_BYTES).sum();
        self.remaining_bytes = self.remaining_bytes.saturating_sub(byte_count);
        segments
    }

    /// Returns `None` if the alignment would exceed a limit.
    fn align_words(&mut self, old: &str, new: &str) -> Option<Vec<DiffSegment>> {
        let [before, after] = [old, new].map(|text| Words(text).take(MAX_WORDS + 1).collect::<Vec<_>>());
        if before.len() + after.len() > MAX_WORDS || !self.reserve_search_steps(&before, &after) {
            return None;
        }
        let (mut segments, mut removed, mut added) = (Vec::new(), String::new(), String::new());
        for (tag, from, to) in capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(DiffOp::as_tag_tuple) {
            // A single unchanged token between two changes is merged into them for readability.
            if tag == DiffTag::Equal && from.len() > 1 {
                segments.extend(create_replacement(&std::mem::take(&mut removed), &std::mem::take(&mut added)));
                segments.push(create_context_segment(&before[from].concat(), CONTEXT_WORDS, CONTEXT_WORDS));
            } else {
                removed += &before[from].concat();
                added += &after[to].concat();
            }
        }
        segments.extend(create_replacement(&removed, &added));
        Some(segments)
    }

    /// Returns whether the search for an alignment ends within the limits, and deducts its steps.
    ///
    /// `similar` can only stop at a deadline, which would make the output depend on the machine.
    fn reserve_search_steps(&mut self, old: &[&str], new: &[&str]) -> bool {
        let max_steps = self.remaining_steps.min((old.len() + new.len()) * MAX_STEPS_PER_WORD);
        let step_count = count_search_steps(old, new, max_steps);
        self.remaining_steps -= step_count.unwrap_or(max_steps);
        step_count.is_some()
    }
}

/// Returns the number of steps of Myers' forward search, or `None` if it is over `max_steps`.
fn count_search_steps(old: &[&str], new: &[&str], max_steps: usize) -> Option<usize> {
    let (old_length, new_length) = (old.len(), new.len());
    // For the diagonal `origin + old_index - new_index`, the largest `old_index` that has been reached.
    let (mut frontier, origin) = (vec![0; old_length + new_length + 3], new_length + 1);
    let mut step_count = 0;
    for edit_count in 0..=old_length + new_length {
        for deletion_count in edit_count.saturating_sub(new_length)..edit_count.min(old_length) + 1 {
            let diagonal = origin + 2 * deletion_count - edit_count;
            let start = frontier[diagonal + 1].max(if deletion_count == 0 { 0 } else { frontier[diagonal - 1] + 1 });
            let (mut old_index, mut new_index) = (start, start + origin - diagonal);
            while old_index < old_length && new_index < new_length && old[old_index] == new[new_index] {
                (old_index, new_index) = (old_index + 1, new_index + 1);
            }
            frontier[diagonal] = old_index;
            step_count += 1 + old_index - start;
            if step_count > max_steps {
                return None;
            } else if old_index >= old_length && new_index >= new_length {
                return Some(step_count);
            }
        }
    }
    unreachable!("deleting and inserting every word reaches the end")
}

impl DiffSegment {
    fn text(&self) -> &str {
        let (Self::Unchanged(text) | Self::Removed(text) | Self::Added(text)) = self;
        text
    }
}

/// Runs of letters and digits, and every other character alone. Scripts without spaces are split per character.
struct Words<'a>(&'a str);

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && character < '\u{2e80}'
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let run_length = self.0.len() - self.0.trim_start_matches(is_word_character).len();
        let word;
        (word, self.0) = self.0.split_at(run_length.max(self.0.chars().next()?.len_utf8()));
        Some(word)
    }
}

impl DoubleEndedIterator for Words<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let run_start = self.0.trim_end_matches(is_word_character).len();
        let word;
        (self.0, word) = self.0.split_at(run_start.min(self.0.char_indices().next_back()?.0));
        Some(word)
    }
}

fn count_common_bytes<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
    old.zip(new).take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum()
}

fn create_replacement(removed: &str, added: &str) -> [DiffSegment; 2] {
    [DiffSegment::Removed(truncate_text(removed)), DiffSegment::Added(truncate_text(added))]
}

/// Keeps the first `head_word_count` and the last `tail_word_count` words.
fn create_context_segment(text: &str, head_word_count: usize, tail_word_count: usize) -> DiffSegment {
    let mut words = Words(text);
    let head_length: usize = words.by_ref().take(head_word_count).map(str::len).sum();
    let tail_length: usize = words.rev().take(tail_word_count).map(str::len).sum();
    DiffSegment::Unchanged(match head_length + tail_length < text.len() {
        true => truncate_text(&[&text[..head_length], "…", &text[text.len() - tail_length..]].concat()),
        false => truncate_text(text),
    })
}

/// Replaces the middle of a text of over [`MAX_SEGMENT_BYTES`] with an ellipsis.
fn truncate_text(text: &str) -> String {
    if text.len() <= MAX_SEGMENT_BYTES {
        return text.to_owned();
    }
    let head_end = text.floor_char_boundary(MAX_SEGMENT_BYTES / 2);
    let tail_start = text.ceil_char_boundary(text.len() - MAX_SEGMENT_BYTES / 2);
    [&text[..head_end], "…", &text[tail_start..]].concat()
}

/// Whether only numbers changed, as when a count or a date is refreshed.
pub fn is_digits_only_change(old: &str, new: &str) -> bool {
    fn mask_numbers(text: &str) -> impl Iterator<Item = &[u8]> {
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| if run[0].is_ascii_digit() { b"0".as_slice() } else { run })
    }
    old != new && mask_numbers(old).eq(mask_numbers(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_are_aligned_and_segments_reconstruct_both_inputs() {
        let mut rng = fastrand::Rng::with_seed(13);
        let mut create_text = || -> String {
            (0..rng.usize(..=CONTEXT_WORDS)).map(|_| rng.choice(['a', 'é', ' ', '.', '字']).unwrap()).collect()
        };
        for _ in 0..2000 {
            let (old, new) = (create_text(), create_text());
            assert!(old == new || Differ::default().align_words(&old, &new).is_some(), "{old:?} {new:?}");
            let segments = Differ::default().diff(&old, &new);
            let old_segments = segments.iter().filter(|segment| !matches!(segment, DiffSegment::Added(_)));
            let new_segments = segments.iter().filter(|segment| !matches!(segment, DiffSegment::Removed(_)));
            assert_eq!(old_segments.map(DiffSegment::text).collect::<String>(), old);
            assert_eq!(new_segments.map(DiffSegment::text).collect::<String>(), new);
        }
    }
}
