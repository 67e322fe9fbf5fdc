"""Parsing with sqlglot, restricted to a fixed list of tokens and node types."""

from itertools import pairwise
from typing import Any, ClassVar

from sqlglot import exp, parser, tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from workbench.table.formula.syntax import (
    KEYWORDS,
    MAX_NESTING_DEPTH,
    MAX_OPERATOR_DEPTH,
    Call,
    ColumnReference,
    Expression,
    FormulaError,
    Literal,
    Span,
)

_SYMBOLS = {
    "(": TokenType.L_PAREN, ")": TokenType.R_PAREN, ",": TokenType.COMMA, "^": TokenType.CARET,
    "+": TokenType.PLUS, "-": TokenType.DASH, "−": TokenType.DASH,
    "*": TokenType.STAR, "×": TokenType.STAR, "/": TokenType.SLASH,
    "<": TokenType.LT, "<=": TokenType.LTE, "≤": TokenType.LTE,
    ">": TokenType.GT, ">=": TokenType.GTE, "≥": TokenType.GTE,
    "=": TokenType.EQ, "==": TokenType.EQ, "<>": TokenType.NEQ, "!=": TokenType.NEQ, "≠": TokenType.NEQ,
}  # fmt: skip
_KEYWORD_TOKENS = {keyword: TokenType[keyword] for keyword in KEYWORDS}
_OPERAND_TOKENS = {
    TokenType.VAR, TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.STRING,
    TokenType.NULL, TokenType.TRUE, TokenType.FALSE,
}  # fmt: skip
_ALLOWED_TOKENS = {*_SYMBOLS.values(), *_KEYWORD_TOKENS.values(), *_OPERAND_TOKENS}
_PREFIX_TOKENS = {TokenType.PLUS, TokenType.DASH, TokenType.NOT}
_OPERATORS: dict[type, str] = {
    exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Pow: "POWER", exp.And: "AND", exp.Or: "OR",
    exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_HINTS = {
    ";": "Separate arguments with commas.",
    "%": "Write 5% as 0.05, and a remainder as MOD(x, y).",
    "&": "Combine conditions with AND.",
    "|": "Combine conditions with OR.",
    "!": "Negate a condition with NOT.",
    "LIKE": "Use CONTAINS, STARTSWITH or ENDSWITH.",
    "WHEN": "Use IF(condition, value, otherwise).",
}
_NAME_HINT = "A column name with spaces or punctuation is written in square brackets: [Loan amount]."


class _FormulaDialect(Dialect):
    """Without SQL's keywords, comments and functions, so that `date` or `order` is a column name."""

    class Tokenizer(tokens.Tokenizer):
        SINGLE_TOKENS: ClassVar[Any] = tokens.Tokenizer.SINGLE_TOKENS | {
            symbol: token_type for symbol, token_type in _SYMBOLS.items() if len(symbol) == 1
        }
        KEYWORDS: ClassVar[Any] = _KEYWORD_TOKENS | {
            symbol: token_type for symbol, token_type in _SYMBOLS.items() if len(symbol) > 1
        }
        QUOTES: ClassVar[Any] = ["'", '"']
        STRING_ESCAPES: ClassVar[Any] = ["'", '"']
        IDENTIFIERS: ClassVar[Any] = [("[", "]")]
        COMMENTS: ClassVar[Any] = []

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar[Any] = {}
        FUNCTION_PARSERS: ClassVar[Any] = {}
        NO_PAREN_FUNCTION_PARSERS: ClassVar[Any] = {}
        BITWISE: ClassVar[Any] = {}
        EXPONENT: ClassVar[Any] = {TokenType.CARET: exp.Pow}


def parse_expression(text: str) -> Expression:
    """Return the syntax tree of `text`, or raise FormulaError."""
    dialect = _FormulaDialect()
    token_list = _tokenize_formula(dialect, text)
    _check_token_sequence(token_list, text)
    _check_nesting(token_list)
    try:
        (root,) = dialect.parser().parse_into(exp.Condition, token_list, text)
    except ParseError as error:
        position = (error.errors[0]["line"], error.errors[0]["col"])
        token = next((token for token in token_list if (token.line, token.col) == position), token_list[-1])
        raise _create_token_error(token, text, "") from None
    return _convert_node(root, (0, len(text)), 0)


def _tokenize_formula(dialect: Dialect, text: str) -> list[Token]:
    tokenizer = dialect.tokenizer()
    try:
        token_list = tokenizer.tokenize(text)
    except TokenError:
        start = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        raise FormulaError("A quote or square bracket is not closed.", (start, len(text))) from None
    if text.lstrip().startswith("="):
        # As in a spreadsheet.
        token_list = token_list[1:]
    if not token_list:
        raise FormulaError("The formula is empty.", (0, len(text)))
    for index, (token, following) in enumerate(pairwise(token_list)):
        previous = token_list[index - 1] if index else None
        is_call = following.token_type is TokenType.L_PAREN and not (previous and _ends_operand(previous))
        if token.token_type in (TokenType.AND, TokenType.OR) and is_call:
            # The spreadsheet form AND(a, b).
            token.token_type = TokenType.VAR
        predicate_start = previous if previous and token.token_type is TokenType.NOT else token
        if predicate_start.token_type is TokenType.IS and following.text.upper() == "MISSING":
            following.token_type = TokenType.NULL
        if (token.token_type, following.token_type) == (TokenType.DOT, TokenType.NUMBER):
            # A number without a leading zero, such as .5, is two tokens. The second replaces the first.
            following.text, following.start = text[token.start : following.end + 1], token.start
    return list({token.start: token for token in token_list}.values())


def _ends_operand(token: Token) -> bool:
    return token.token_type in _OPERAND_TOKENS or token.token_type is TokenType.R_PAREN


def _check_token_sequence(token_list: list[Token], text: str) -> None:
    """Reject what SQL would accept with another meaning, such as an alias or an empty argument."""
    for token in token_list:
        if token.token_type not in _ALLOWED_TOKENS or token.comments:
            raise _create_token_error(token, text, _NAME_HINT)
    for previous, token in zip([None, *token_list], token_list, strict=False):
        token_type, previous_type = token.token_type, previous.token_type if previous else None
        starts_operand = token_type in _OPERAND_TOKENS or token_type is TokenType.L_PAREN
        if previous and _ends_operand(previous):
            if starts_operand and (previous_type, token_type) != (TokenType.VAR, TokenType.L_PAREN):
                hint = _NAME_HINT if token_type is TokenType.VAR else "An operator or comma is missing."
                raise _create_token_error(token, text, hint)
        elif not (
            starts_operand
            or token_type in _PREFIX_TOKENS
            or previous_type is TokenType.NOT
            or (previous_type, token_type) == (TokenType.L_PAREN, TokenType.R_PAREN)
        ):
            raise _create_token_error(token, text, "A value is missing before it.")
    if not _ends_operand(last := token_list[-1]):
        raise FormulaError(f'A value is missing after "{last.text}".', _get_token_span(last))


def _check_nesting(token_list: list[Token]) -> None:
    """Check parentheses, and bound the depth of the parser's recursion before it starts."""
    # Each open parenthesis, with the depth outside it.
    stack: list[tuple[Token, int]] = []
    depth = 0
    for previous, token in zip([None, *token_list], token_list, strict=False):
        if token.token_type is TokenType.L_PAREN:
            stack.append((token, depth))
            depth += 1
        elif token.token_type is TokenType.R_PAREN:
            if not stack:
                raise FormulaError('This ")" has no matching "(".', _get_token_span(token))
            depth = stack.pop()[1]
        elif token.token_type in (TokenType.AND, TokenType.OR, TokenType.COMMA):
            depth = stack[-1][1] + 1 if stack else 0
        elif token.token_type is TokenType.NOT or (
            token.token_type in _PREFIX_TOKENS and previous and previous.token_type in _PREFIX_TOKENS
        ):
            # The parser also recurses for each prefix operator.
            depth += 1
        if depth > MAX_NESTING_DEPTH:
            message = f"The formula is nested more than {MAX_NESTING_DEPTH} levels deep, which is the limit."
            raise FormulaError(message, _get_token_span(token))
    if stack:
        raise FormulaError('This "(" is not closed.', _get_token_span(stack[-1][0]))


def _get_token_span(token: Token) -> Span:
    return token.start, token.end + 1


def _create_token_error(token: Token, text: str, default_hint: str) -> FormulaError:
    spelling = text[token.start : token.end + 1]
    hint = _HINTS.get(spelling.upper(), default_hint)
    return FormulaError(f'Unexpected "{spelling}". {hint}'.rstrip(), _get_token_span(token))


def _get_node_span(node: Any, default: Span) -> Span:
    """sqlglot records positions for names and literals only, so a span covers those below `node`."""
    positions = [child.meta for child in node.walk() if "start" in child.meta]
    if not positions:
        return default
    return min(meta["start"] for meta in positions), max(meta["end"] for meta in positions) + 1


def _convert_node(node: Any, parent_span: Span, depth: int) -> Expression:
    span = _get_node_span(node, parent_span)
    if depth > MAX_OPERATOR_DEPTH:
        message = f"The formula chains more than {MAX_OPERATOR_DEPTH} operators, which is the limit."
        raise FormulaError(message, span)

    def create_call(function: str, *arguments: Any) -> Call:
        return Call(function, tuple([_convert_node(child, span, depth + 1) for child in arguments]), span)

    match node:
        case exp.Paren() | exp.Pos():
            return _convert_node(node.this, span, depth)
        case exp.Column() if not node.table:
            return ColumnReference(node.name, span)
        case exp.Literal():
            return Literal(node.this if node.is_string else _parse_number(node.this, span), span)
        case exp.Boolean():
            return Literal(bool(node.this), span)
        case exp.Null():
            return Literal(None, span)
        case exp.Neg():
            operand = _convert_node(node.this, span, depth + 1)
            if isinstance(operand, Literal) and isinstance(operand.value, float):
                return Literal(0.0 - operand.value, span)
            return Call("-", (Literal(0.0, span), operand), span)
        case exp.Not() if isinstance(node.this, exp.Add | exp.Sub | exp.Mul | exp.Div):
            raise FormulaError("The scope of NOT is ambiguous. Add parentheses, as in (NOT a) + b.", span)
        case exp.Not():
            return create_call("NOT", node.this)
        case exp.Is() if isinstance(node.expression, exp.Null):
            call = create_call("ISMISSING", node.this)
            return Call("NOT", (call,), span) if node.args.get("negate") else call
        case exp.In() if node.expressions:
            return create_call("IN", node.this, *node.expressions)
        case exp.Between():
            return create_call("BETWEEN", node.this, node.args["low"], node.args["high"])
        case exp.Anonymous():
            return create_call(node.name.upper(), *node.expressions)
        case exp.Pow() if isinstance(node.this, exp.Neg | exp.Pow):
            raise FormulaError('The scope of "^" is ambiguous. Add parentheses, as in -(x ^ 2).', span)
        case _ if isinstance(node, _COMPARISONS) and any(
            isinstance(child, _COMPARISONS) for child in (node.this, node.expression)
        ):
            raise FormulaError("Comparisons cannot be chained. Write a < b AND b < c.", span)
        case _ if type(node) in _OPERATORS:
            return create_call(_OPERATORS[type(node)], node.this, node.expression)
    raise FormulaError("This syntax is not part of the formula language.", span)


def _parse_number(text: str, span: Span) -> float:
    try:
        if abs(number := float(text)) < 1e300:
            return number
    except ValueError:
        pass
    raise FormulaError(f'"{text}" is not a number below 1e300.', span)
