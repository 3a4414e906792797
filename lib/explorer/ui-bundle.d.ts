// scripts/explorer-ui.mjs builds this module from ui/, for the package and for the tests.
export const script: string;
export const style: string;
