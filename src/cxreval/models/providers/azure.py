"""Azure OpenAI: Chat Completions at another address, with another key header."""

from urllib.parse import quote

from cxreval.models.providers.openai import ChatCompletions, OpenAISettings


class AzureSettings(OpenAISettings, frozen=True, kw_only=True):
    """`model` is the deployment's name."""

    base_url: str
    api_key_env: str | None = "AZURE_OPENAI_API_KEY"
    api_version: str | None = None
    """A dated version. Without one, the v1 API is used."""


class AzureProvider(ChatCompletions[AzureSettings]):
    settings_type = AzureSettings

    @property
    def endpoint(self) -> str:
        resource = self.base_url.removesuffix("/v1").removesuffix("/openai")
        if self.settings.api_version is None:
            return f"{resource}/openai/v1/chat/completions"
        return (
            f"{resource}/openai/deployments/{quote(self.settings.model, safe='')}"
            f"/chat/completions?api-version={quote(self.settings.api_version, safe='')}"
        )

    @property
    def token_limit_field(self) -> str:
        """A deployment's name does not tell whether its model reasons."""
        return "max_completion_tokens"

    def headers(self) -> dict[str, str]:
        return {"api-key": self.key} if self.key else {}
