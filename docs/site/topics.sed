# Doxygen's filter for clprim.h. Makes a group of what follows each banner, so that the reference is in topics.
/^\/\* ---- /{
  s|/\* ---- \(.*\) ---- \*/|/** @name \1 */ /** @{ */|
  /@name Workspaces/!s|^|/** @} */ |
}
$s|^|/** @} */\n|
