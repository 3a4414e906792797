import { type AppSpec, startApp, type TestApp } from '../support/app.js';

/** An open app that serves all its routes. */
export const serve = (spec: AppSpec & { mcp?: object }) =>
  startApp({ ...spec, mcp: { routes: true, auth: false, ...spec.mcp } });

/** The app's own tools, by name. */
export async function toolsOf(app: TestApp, path?: string): Promise<Record<string, any>> {
  const tools = (await app.tools({ path })).filter(({ name }) => name !== 'read_more');
  return Object.fromEntries(tools.map((tool) => [tool.name, tool]));
}

export const namesOf = async (app: TestApp, path?: string) => Object.keys(await toolsOf(app, path)).sort();

export const argumentsOf = (tool: any) => Object.keys(tool.inputSchema.properties).sort();
