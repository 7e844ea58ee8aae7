"""The GraphQL endpoint. A field of schema.graphql is the attribute or method of that name, in snake case."""
