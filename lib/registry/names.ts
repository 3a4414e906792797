/** Throws on a name that the protocol forbids, and gives a warning for one that major clients refuse. */
export function checkToolName(name: string): string[] {
  if (typeof name !== 'string' || !/^[\w.-]{1,128}$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} is no tool name. Give it a \`name\` of 1 to 128 letters, digits, "_" and "-".`,
    );
  }
  if (/^[\w-]{1,64}$/.test(name)) return [];
  return [`some clients refuse the name "${name}". They take up to 64 letters, digits, "_" and "-".`];
}
