"""Operations of OpenAPI services."""
