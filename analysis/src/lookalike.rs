//! Detects confusable and near-identical names.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use serde::Serialize;
use strum::Display;

/// Shorter names are one edit from each other by chance.
const MIN_CHARS: usize = 6;
/// The registry allows 200.
const MAX_CHARS: usize = 256;
/// The maximum number of comparisons in one cluster of similar spellings. The registry's alphabet gives clusters of about 40 by 40.
const MAX_CLUSTER_COMPARISONS: usize = 64 * 64;

/// How two names resemble each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Similarity {
    /// Equal after folding confusable characters, such as 0 with o and rn with m.
    Confusable,
    /// One insertion, deletion, substitution or adjacent transposition apart.
    OneEdit,
}

/// Two similar names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    /// How the names resemble each other.
    pub similarity: Similarity,
    /// Indices of the two names, the smaller one first.
    pub indices: [u32; 2],
}

/// The result of [`find_similar_pairs`].
#[derive(Default)]
pub struct PairList {
    /// The pairs, sorted and distinct.
    pub pairs: Vec<Pair>,
    /// Some cluster was too large for all of its pairs to be listed. Each of its spellings is still in one pair.
    pub is_truncated: bool,
}

/// Returns the similarity of `a` and `b`, or `None` if they are dissimilar or equal.
pub fn compare_names(a: &str, b: &str) -> Option<Similarity> {
    (a != b).then(|| Spelling::new(a)?.compute_similarity(&Spelling::new(b)?)).flatten()
}

/// Registry names in different namespaces that look alike, as a whole or after the `/`.
/// Where many namespaces share a spelling, one name represents them.
///
/// `names` must be sorted and distinct.
pub fn find_similar_pairs<'a>(names: &[&'a str]) -> PairList {
    let get_namespace = |name: &'a str| name.split_once('/').map_or(name, |(get_namespace, _)| get_namespace);
    let local = |name: &'a str| name.split_once('/').map_or(name, |(_, local)| local);
    let mut namespaces = HashMap::new();
    let namespace_ids: Vec<u32> =
        (0..).zip(names).map(|(index, name)| *namespaces.entry(get_namespace(name)).or_insert(index)).collect();
    let mut list = PairList::default();
    for select_part in [&local as &dyn Fn(&'a str) -> &'a str, &|name| name] {
        // Two names from different namespaces are enough to find a pair for any other spelling.
        let mut name_indices = BTreeMap::<&str, Vec<usize>>::new();
        for (index, &name) in names.iter().enumerate() {
            let indices = name_indices.entry(select_part(name)).or_default();
            if indices.len() < 2 && indices.iter().all(|&other| namespace_ids[other] != namespace_ids[index]) {
                indices.push(index);
            }
        }
        let (spellings, name_indices): (Vec<_>, Vec<_>) = name_indices
            .into_iter()
            .filter_map(|(text, name_indices)| Some((Spelling::new(text)?, name_indices)))
            .unzip();
        let is_paired = vec![false; spellings.len()];
        let mut collector = PairCollector {
            spellings: &spellings,
            name_indices,
            namespace_ids: &namespace_ids,
            is_paired,
            list: &mut list,
        };
        for_each_neighbour(&spellings, |left, right| collector.add_cluster(left, right));
    }
    list.pairs.sort_unstable();
    list.pairs.dedup();
    list
}

struct PairCollector<'a> {
    spellings: &'a [Spelling],
    /// For each spelling, the indices of up to two names that have it, from different namespaces.
    name_indices: Vec<Vec<usize>>,
    /// For each name, the id of its namespace.
    namespace_ids: &'a [u32],
    /// For each spelling.
    is_paired: Vec<bool>,
    list: &'a mut PairList,
}

impl PairCollector<'_> {
    /// Pairs each of `left` with each of `right`, or only with a representative if that would take too long.
    fn add_cluster(&mut self, left: &[IndexKey], right: &[IndexKey]) {
        if left.len().saturating_mul(right.len()) <= MAX_CLUSTER_COMPARISONS {
            for (position, a) in left.iter().enumerate() {
                let others = if std::ptr::eq(left, right) { &right[position + 1..] } else { right };
                others.iter().for_each(|b| self.add_pair(a.index(), b.index()));
            }
            return;
        }
        for (members, others) in [(left, right), (right, left)] {
            // Any name is in another namespace than one of these two, if it is in another than any of `others`.
            let first = others[0].index();
            let second = others.iter().map(IndexKey::index).find(|&other| self.select_names(first, other).is_some());
            for member in members.iter().map(IndexKey::index) {
                let mut representatives = [first].into_iter().chain(second);
                if let Some(other) = representatives.find(|&other| self.select_names(member, other).is_some()) {
                    self.list.is_truncated = true;
                    if !self.is_paired[member] {
                        self.add_pair(member, other);
                    }
                }
            }
        }
    }

    /// Returns a name for each of two different spellings, such that their namespaces differ.
    fn select_names(&self, a: usize, b: usize) -> Option<[usize; 2]> {
        let mut choices =
            self.name_indices[a].iter().flat_map(|&a| self.name_indices[b].iter().map(move |&b| [a.min(b), a.max(b)]));
        choices.find(|&[first, second]| a != b && self.namespace_ids[first] != self.namespace_ids[second])
    }

    fn add_pair(&mut self, a: usize, b: usize) {
        if let Some(indices) = self.select_names(a.min(b), a.max(b))
            && let Some(similarity) = self.spellings[a].compute_similarity(&self.spellings[b])
        {
            self.list.pairs.push(Pair { similarity, indices: indices.map(|index| index as u32) });
            (self.is_paired[a], self.is_paired[b]) = (true, true);
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexKey {
    hash: u64,
    edit: Edit,
    spelling_index: u32,
}

/// The edit applied to a spelling before it was hashed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    None,
    Transposition,
    /// With the position of the character, counted from the end.
    Deletion(u16),
}

impl IndexKey {
    fn index(&self) -> usize {
        self.spelling_index as usize
    }
}

/// Calls `visit_cluster` with two lists, which may be the same one, such that every spelling in the first is similar to every
/// spelling in the second. All similar spellings share a cluster.
fn for_each_neighbour(spellings: &[Spelling], mut visit_cluster: impl FnMut(&[IndexKey], &[IndexKey])) {
    const BASE: u64 = 0x9E37_79B9_7F4A_7C15;
    let extend_hash = |hash: u64, &c: &char| hash.wrapping_mul(BASE).wrapping_add(u64::from(c) + 1);
    let mut keys = Vec::new();
    for (spelling_index, Spelling { chars, skeleton }) in (0..).zip(spellings) {
        let mut add_key = |hash, edit| keys.push(IndexKey { hash, edit, spelling_index });
        let full_hash = chars.iter().fold(0, extend_hash);
        add_key(full_hash, Edit::None);
        add_key(BuildHasherDefault::<DefaultHasher>::new().hash_one(skeleton), Edit::None);
        let prefixes: Vec<u64> =
            chars.iter().scan(0, |hash, c| Some(std::mem::replace(hash, extend_hash(*hash, c)))).collect();
        let mut weight = 1u64;
        for (position, index) in (0..).zip((0..chars.len()).rev()) {
            let (current, prefix) = (&chars[index], prefixes[index]);
            let replace_prefix = |edited: u64| {
                full_hash.wrapping_add(edited.wrapping_sub(extend_hash(prefix, current)).wrapping_mul(weight))
            };
            add_key(replace_prefix(prefix), Edit::Deletion(position));
            // Of two spellings that differ by a transposition, one key is enough.
            if index > 0 && chars[index - 1] < *current {
                add_key(
                    replace_prefix(extend_hash(extend_hash(prefixes[index - 1], current), &chars[index - 1])),
                    Edit::Transposition,
                );
            }
            weight = weight.wrapping_mul(BASE);
        }
    }
    keys.sort_unstable();
    for group in keys.chunk_by(|a, b| a.hash == b.hash).filter(|group| group.len() > 1) {
        let (unedited, edited) = group.split_at(group.partition_point(|key| key.edit == Edit::None));
        visit_cluster(unedited, edited);
        for cluster in group.chunk_by(|a, b| a.edit == b.edit).filter(|cluster| cluster[0].edit != Edit::Transposition)
        {
            visit_cluster(cluster, cluster);
        }
    }
}

struct Spelling {
    chars: Vec<char>,
    skeleton: String,
}

impl Spelling {
    fn new(text: &str) -> Option<Self> {
        // Unicode's skeletons keep case apart, and turn 0 into a capital O.
        let fold = |text: &str| {
            let lower = unicode_security::skeleton(text).flat_map(char::to_lowercase).collect::<String>();
            unicode_security::skeleton(&lower).collect::<String>()
        };
        static ASCII: [OnceLock<String>; 128] = [const { OnceLock::new() }; 128];
        let chars: Vec<char> = text.chars().flat_map(char::to_lowercase).take(MAX_CHARS + 1).collect();
        (MIN_CHARS..=MAX_CHARS).contains(&chars.len()).then(|| {
            let cached =
                |byte: u8| ASCII[usize::from(byte)].get_or_init(|| fold(&char::from(byte).to_string())).as_str();
            Self { chars, skeleton: if text.is_ascii() { text.bytes().map(cached).collect() } else { fold(text) } }
        })
    }

    fn compute_similarity(&self, other: &Self) -> Option<Similarity> {
        if self.skeleton == other.skeleton || self.chars == other.chars {
            return Some(Similarity::Confusable);
        }
        let start = self.chars.iter().zip(&other.chars).take_while(|(a, b)| a == b).count();
        let (a, b) = (&self.chars[start..], &other.chars[start..]);
        let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        match (&a[..a.len() - end], &b[..b.len() - end]) {
            ([] | [_], [] | [_]) => Some(Similarity::OneEdit),
            ([a, b], [c, d]) if (a, b) == (d, c) => Some(Similarity::OneEdit),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_requires_confusable_or_one_edit_names_of_minimum_length() {
        for (a, b) in
            [("modern-ui", "rnodern-ui"), ("cool-tool", "c00l-t00l"), ("paypal", "рауpal"), ("GitHub", "github")]
        {
            assert_eq!(compare_names(a, b), Some(Similarity::Confusable), "{b}");
        }
        for other in ["filesytem", "filesystems", "filesystam", "fielsystem"] {
            assert_eq!(compare_names("filesystem", other), Some(Similarity::OneEdit), "{other}");
        }
        assert_eq!(
            [compare_names("slack", "slick"), compare_names("weather", "weather"), compare_names("weather", "wither")],
            [None; 3]
        );
        assert_eq!(find_similar_pairs(&["acme/weathar", "acme/weather", "other/weather"]).pairs.len(), 1);
    }

    #[test]
    fn indexed_search_matches_exhaustive_comparison() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut name = |_| (0..rng.usize(5..8)).map(|_| rng.choice(['m', 'r', 'n', 'é']).unwrap()).collect::<String>();
        let owned: std::collections::BTreeSet<String> = (0..400).map(&mut name).collect();
        let names: Vec<&str> = owned.iter().map(String::as_str).collect();
        let expected = compare_all_pairs(&names);
        assert!(expected.len() > 50);
        assert_eq!(find_similar_pairs(&names).pairs, expected);
    }

    fn compare_all_pairs(names: &[&str]) -> Vec<Pair> {
        let count = names.len() as u32;
        let compare = |indices: [u32; 2]| {
            let [a, b] = indices.map(|index| names[index as usize]);
            Some(Pair { similarity: compare_names(a, b)?, indices })
        };
        let mut pairs: Vec<_> =
            (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])).filter_map(compare).collect();
        pairs.sort();
        pairs
    }

    #[test]
    fn every_name_of_a_large_cluster_is_in_a_correct_pair() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut create_name = |index: u32| -> String {
            let stem = ["weathers", "waethers", "weather", "feathers"][index as usize % 4];
            match index % 5 {
                0 => format!("note{}book", char::from_u32(0x4e00 + index).unwrap()),
                _ => stem.chars().map(|c| if rng.bool() { c.to_ascii_uppercase() } else { c }).collect(),
            }
        };
        let owned: std::collections::BTreeSet<String> = (0..600).map(&mut create_name).collect();
        let names: Vec<&str> = owned.iter().map(String::as_str).collect();
        let (list, all_pairs) = (find_similar_pairs(&names), compare_all_pairs(&names));
        assert!(list.is_truncated && list.pairs.len() < 2 * names.len());
        assert!(list.pairs.iter().all(|pair| all_pairs.binary_search(pair).is_ok()));
        let collect_indices =
            |pairs: &[Pair]| pairs.iter().flat_map(|pair| pair.indices).collect::<std::collections::BTreeSet<_>>();
        assert_eq!(collect_indices(&list.pairs), collect_indices(&all_pairs));
    }
}
