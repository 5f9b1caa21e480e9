"""The links at the top of every page."""

from dataclasses import dataclass

from cxreval.domain.accounts import Role


@dataclass(frozen=True)
class Section:
    phrase: str
    path: str
    role: Role = Role.VIEWER


SECTIONS = (
    Section("common.runs", "/runs"),
    Section("common.compare", "/compare"),
    Section("common.weaknesses", "/weaknesses"),
    Section("common.trends", "/trends"),
    Section("review.title", "/review"),
    Section("common.score", "/score"),
    Section("common.api", "/api/docs"),
    Section("accounts.admin", "/accounts", Role.ADMIN),
)
