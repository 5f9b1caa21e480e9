// With a validatorUrl, Swagger UI would send the document's address to swagger.io.
SwaggerUIBundle({
  url: "/api/openapi.json",
  dom_id: "#manual",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});
