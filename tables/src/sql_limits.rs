//! Limits on a query's size. Polars plans a query recursively, and in more than linear time.

use std::collections::HashMap;
use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, ObjectName, Query, Select, TableFactor, Visitor};
use sqlparser::tokenizer::{Token, TokenWithSpan};

/// Bounds the depth of the syntax tree, which is dropped recursively. Literals and commas add no depth.
const MAX_TOKENS: usize = 20_000;
/// Each `[]` of a type is a level of nesting that the visitor does not see.
const MAX_BRACKETS: usize = 100;
const MAX_EXPRESSION_DEPTH: usize = 500;
/// Polars evaluates a function on the 2 MiB stack of a worker thread, at up to 15 KB a level in an unoptimized build.
const LEVELS_PER_FUNCTION: usize = 5;
/// The limit on SELECTs, and the one on table references. A common table expression counts at each use.
const MAX_RELATIONS: usize = 256;
/// How often polars may copy one operand. The copies multiply when such operands are nested.
const MAX_OPERAND_COPIES: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub(super) enum LimitError {
    #[error("the query has over {MAX_TOKENS} keywords, names and operators; write a long chain of OR as IN (…)")]
    TokenCount,
    #[error("the query has over {MAX_BRACKETS} square brackets")]
    BracketCount,
    #[error("an expression is over {MAX_EXPRESSION_DEPTH} levels deep; write a long chain of OR as IN (…)")]
    ExpressionDepth,
    #[error("the query has over {MAX_RELATIONS} SELECTs or table references, counting a WITH table at each use")]
    RelationCount,
    #[error(
        "nested BETWEEN, CASE, NULLIF, RIGHT or SPLIT_PART would evaluate one operand over {MAX_OPERAND_COPIES} times"
    )]
    OperandCopies,
}

pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<(), LimitError> {
    let count_tokens = |is_counted: fn(&Token) -> bool| tokens.iter().filter(|item| is_counted(&item.token)).count();
    let adds_depth = |token: &Token| {
        !matches!(token, Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    if count_tokens(adds_depth) > MAX_TOKENS {
        Err(LimitError::TokenCount)
    } else if count_tokens(|token| *token == Token::LBracket) > MAX_BRACKETS {
        Err(LimitError::BracketCount)
    } else {
        Ok(())
    }
}

/// Stops at the first limit that the visited statement exceeds.
#[derive(Default)]
pub(super) struct LimitChecker {
    expressions: Vec<ExpressionFrame>,
    /// The counts of each open query, the innermost last.
    queries: Vec<RelationCounts>,
    /// The name of each common table expression, by the address of its query.
    cte_names: HashMap<*const Query, String>,
    cte_counts: HashMap<String, RelationCounts>,
    cte_count: usize,
}

struct ExpressionFrame {
    depth: usize,
    copy_count: usize,
    /// Polars copies this child, or every child if it is `None`, `operand_copy_count` times.
    operand: Option<*const Expr>,
    operand_copy_count: usize,
}

#[derive(Clone, Copy, Default)]
struct RelationCounts {
    selects: usize,
    tables: usize,
}

impl LimitChecker {
    fn add_relations(&mut self, added: RelationCounts) -> ControlFlow<LimitError> {
        let Some(counts) = self.queries.last_mut() else { return ControlFlow::Continue(()) };
        counts.selects += added.selects;
        counts.tables += added.tables;
        check_limit(counts.selects.max(counts.tables), MAX_RELATIONS, LimitError::RelationCount)
    }
}

fn check_limit(value: usize, limit: usize, error: LimitError) -> ControlFlow<LimitError> {
    if value > limit { ControlFlow::Break(error) } else { ControlFlow::Continue(()) }
}

/// Returns what `expression` adds to the depth of its operands.
fn count_levels(expression: &Expr) -> usize {
    use BinaryOperator::{And, Minus, Multiply, Or, Plus};
    match expression {
        Expr::BinaryOp { op: And | Or | Plus | Minus | Multiply, .. } => 1,
        Expr::Nested(_) | Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_) => 0,
        // Each WHEN becomes the ELSE of the one before it.
        Expr::Case { conditions, .. } => conditions.len(),
        _ => LEVELS_PER_FUNCTION,
    }
}

impl Visitor for LimitChecker {
    type Break = LimitError;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<LimitError> {
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.cte_names.insert(&raw const *cte.query, cte.alias.name.value.clone());
            self.cte_count += 1;
        }
        self.queries.push(RelationCounts::default());
        check_limit(self.cte_count, MAX_RELATIONS, LimitError::RelationCount)
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<LimitError> {
        let counts = self.queries.pop().unwrap_or_default();
        match self.cte_names.remove(&std::ptr::from_ref(query)) {
            Some(name) => {
                self.cte_counts.insert(name, counts);
                ControlFlow::Continue(())
            }
            None => self.add_relations(counts),
        }
    }

    fn pre_visit_select(&mut self, _: &Select) -> ControlFlow<LimitError> {
        self.add_relations(RelationCounts { selects: 1, tables: 0 })
    }

    fn pre_visit_table_factor(&mut self, _: &TableFactor) -> ControlFlow<LimitError> {
        self.add_relations(RelationCounts { selects: 0, tables: 1 })
    }

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<LimitError> {
        let name = relation.0.first().and_then(|part| part.as_ident());
        self.add_relations(name.and_then(|name| self.cte_counts.get(&name.value)).copied().unwrap_or_default())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<LimitError> {
        let (parent_depth, copy_count) = self.expressions.last().map_or((0, 1), |parent| {
            let is_copied = parent.operand.is_none_or(|operand| std::ptr::eq(operand, expression));
            (parent.depth, parent.copy_count * if is_copied { parent.operand_copy_count } else { 1 })
        });
        let level_count = count_levels(expression);
        let (operand, operand_copy_count) = match expression {
            Expr::Between { expr: operand, .. } => (Some(&raw const **operand), 2),
            Expr::Case { operand: Some(operand), .. } => (Some(&raw const **operand), level_count),
            Expr::Function(function) => match function.name.to_string().to_ascii_lowercase().as_str() {
                "nullif" | "right" => (None, 2),
                "split_part" => (None, 3),
                _ => (None, 1),
            },
            _ => (None, 1),
        };
        let depth = parent_depth + level_count;
        self.expressions.push(ExpressionFrame { depth, copy_count, operand, operand_copy_count });
        check_limit(depth, MAX_EXPRESSION_DEPTH, LimitError::ExpressionDepth)?;
        check_limit(copy_count, MAX_OPERAND_COPIES, LimitError::OperandCopies)
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<LimitError> {
        self.expressions.pop();
        ControlFlow::Continue(())
    }
}
