export enum Fuel {
  Petrol = 'petrol',
  Electric = 'electric',
}

export interface Car {
  /** The maker's name. */
  brand: string;
  fuel?: Fuel;
}
