"""Asking models and scoring their replies, as two stages that can each be resumed."""
