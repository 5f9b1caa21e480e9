// Signs in with the token in the printed link, and keeps it out of the browser's history.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const field = document.querySelector("[name=token]");
if (token && field) {
  history.replaceState(null, "", location.pathname + location.search);
  field.value = token;
  field.form.submit();
}
